"""Reading a pom.xml, and copying test dependencies into one. Nothing is inherited or resolved."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# Maven knows HTML's entities too. Without these, and without a DOCTYPE, nothing can expand.
_OTHER_ENTITY = re.compile(r"&(?!(?:lt|gt|amp|quot|apos|#\w+);)")
_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<(/?)([\w.-]+)[^<>]*>", re.DOTALL)
_LIST = ("project", "dependencies")


def is_pom(path: str) -> bool:
    return f"/{path}".endswith("/pom.xml")


def parse(text: str) -> Element | None:
    """Parse a pom.xml and strip its namespaces. Returns None if it is not well-formed."""
    try:
        project = ElementTree.fromstring(_OTHER_ENTITY.sub("&amp;", text.strip()))
    except (ElementTree.ParseError, ValueError):
        return None
    for element in project.iter():
        element.tag = element.tag.rpartition("}")[2]
    return project


def value(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def expanded(text: str, project: Element) -> str:
    """Substitute the properties that this pom.xml itself defines into the text."""
    known = {each.tag: (each.text or "").strip() for each in project.findall("properties/*")}
    return re.sub(r"\$\{([^{}]+)\}", lambda match: known.get(match[1], match[0]), text)


def with_test_dependencies(base: bytes, fix: bytes) -> bytes | None:
    """Return base's pom.xml plus the `test` dependencies that the fix adds, or None if none.

    Without them the test tree would not compile, which would look like a missing name.
    """
    old, new = (each.decode(errors="surrogateescape") for each in (base, fix))
    before, after = (parse(each.decode("utf-8-sig", "replace")) for each in (base, fix))
    if before is None or after is None:
        return None
    known = {_name(each) for each in before.findall("dependencies/dependency")}
    spans = _spans(new, (*_LIST, "dependency"))
    added = "".join(
        expanded(_whole_lines(new, *span), after)
        for each, span in zip(after.findall("dependencies/dependency"), spans, strict=False)
        if value(each, "scope") == "test" and _name(each) not in known
    )
    if not added:
        return None
    if lists := [span for span in _spans(old, _LIST) if "</" in old[span[0] : span[1]]]:
        place = old.rindex("</", *lists[0])
    else:
        old = re.sub(r"<dependencies\s*/>", "", old)
        place, added = old.rfind("</project"), f"\n  <dependencies>{added}\n  </dependencies>"
    place = len(old[:place].rstrip())
    return (old[:place] + added + old[place:]).encode(errors="surrogateescape")


def _name(dependency: Element) -> tuple[str, ...]:
    return tuple(value(dependency, part) for part in ("groupId", "artifactId", "type"))


def _whole_lines(text: str, start: int, end: int) -> str:
    return text[len(text[:start].rstrip()) : end]


def _spans(text: str, path: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    """Yield the offsets of the elements at an XML path, so edits can keep the formatting."""
    names: list[str] = []
    starts: list[int] = []
    for tag in _TAG.finditer(text):
        if tag[2] and not tag[1]:
            names.append(tag[2])
            starts.append(tag.start())
        if tag[2] and names and (tag[1] or tag[0].endswith("/>")):
            if tuple(names) == path:
                yield starts[-1], tag.end()
            del names[-1], starts[-1]
