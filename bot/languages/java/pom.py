"""Reading a pom.xml. Nothing is inherited or resolved."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# Maven knows HTML's entities too. Without these, and without a DOCTYPE, nothing can expand.
_OTHER_ENTITY = re.compile(r"&(?!(?:lt|gt|amp|quot|apos|#\w+);)")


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
