"""Copying new test dependencies to the test tree, where their absence looks like a missing name."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from bot.languages.java import pom

_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<(/?)([\w.-]+)[^<>]*>", re.DOTALL)
_LIST = ("project", "dependencies")


def with_test_dependencies(base: bytes, fix: bytes) -> bytes | None:
    """Return base's pom.xml plus the `test` dependencies that the fix adds, or None if none."""
    old, new = (each.decode(errors="surrogateescape") for each in (base, fix))
    before, after = (pom.parse(each.decode("utf-8-sig", "replace")) for each in (base, fix))
    if before is None or after is None:
        return None
    known = {_name(each) for each in before.findall("dependencies/dependency")}
    spans = _spans(new, (*_LIST, "dependency"))
    added = "".join(
        pom.expanded(_whole_lines(new, *span), after)
        for each, span in zip(after.findall("dependencies/dependency"), spans, strict=False)
        if pom.value(each, "scope") == "test" and _name(each) not in known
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
    return tuple(pom.value(dependency, part) for part in ("groupId", "artifactId", "type"))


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
