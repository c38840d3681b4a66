"""A file's definitions and imports.

The queries are our own, because the grammars' `tags.scm` have no imports, variables or tests,
and for C they end a function at its declarator. In them `@name` is what is defined, `@owner` the
type that it is attached to from outside, `@import` what is imported, and any other capture is
the definition, named for its kind.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from bot.languages.base.grammar import node_text
from bot.languages.syntax.grammars import grammar_of, matches, source, tree

LONGEST_HEADING = 140
_PARTS = ("name", "owner")
_HOLD_METHODS = ("class", "impl", "interface", "struct", "trait")
_HOLD_LOCALS = ("function", "method", "test")
_LAST_NAME = re.compile(r"(?:(\w+)(?:<.*>)?(?:::|\.))?(~?[\w$#]+|operator\W+)(?:<.*>|\[.*\])?$")


@dataclass(frozen=True)
class Definition:
    name: str
    kind: str
    line: int
    end: int
    parent: str = ""
    """The name of the class or other definition that this one belongs to."""
    heading: str = ""
    """The start of the definition on one line, such as a function's signature."""
    depth: int = 0
    local: bool = False
    """Whether the definition is inside a function."""


@dataclass(frozen=True)
class Parsed:
    definitions: tuple[Definition, ...] = ()
    """The file's definitions, in source order."""
    imports: tuple[str, ...] = ()
    """One entry for each imported name: `from a import b, c` gives `a.b` and `a.c`."""


def outline(path: str, data: bytes) -> Parsed:
    data = source(data)
    if not (grammar := grammar_of(path, data)):
        return Parsed()
    found = list(matches(grammar, tree(grammar, data)))
    imports = sorted(
        (each for each in found if "import" in each), key=lambda m: m["import"].start_byte
    )
    specs = (spec for each in imports for spec in grammar.imports(each))
    # A function that is assigned to a variable matches as both, and the first is kept.
    named = sorted(
        (m for m in found if "name" in m), key=lambda m: (_source_order(m), "variable" in m)
    )
    return Parsed(tuple(_nested(named, data)), tuple(dict.fromkeys(specs)))


def _source_order(match: dict[str, Node]) -> tuple[int, int]:
    nodes = match.values()
    return min(node.start_byte for node in nodes), -max(node.end_byte for node in nodes)


def _nested(found: list[dict[str, Node]], data: bytes) -> Iterator[Definition]:
    around: list[tuple[Node, Definition]] = []
    seen = set()
    for match in found:
        if match["name"].id in seen:
            continue
        seen.add(match["name"].id)
        kind = next(key for key in match if key not in _PARTS and key[0] != "_")
        node = match[kind]
        while around and (around[-1][0].end_byte < node.end_byte or around[-1][0] == node):
            around.pop()
        if definition := _definition(match, kind, around[-1][1] if around else None, data):
            around.append((node, definition))
            yield definition


def _definition(
    match: dict[str, Node], kind: str, outer: Definition | None, data: bytes
) -> Definition | None:
    node, named = match[kind], _declarator_name(match["name"])
    owner, name = ("", node_text(named)[1:-1]) if kind == "test" else _split(named)
    if not name:
        return None
    if "owner" in match:
        owner = _split(match["owner"])[1]
    if kind == "function" and (owner or (outer and outer.kind in _HOLD_METHODS)):
        kind = "method"
    line, (last, column) = named.start_point[0] + 1, node.end_point
    return Definition(
        name=name,
        kind=kind,
        line=line,
        end=max(line, last + 1 if column else last),
        parent=owner or (outer.name if outer else ""),
        heading=_heading(kind, node, named, data),
        depth=outer.depth + 1 if outer else 0,
        local=bool(outer and kind != "test" and (outer.local or outer.kind in _HOLD_LOCALS)),
    )


def _declarator_name(node: Node) -> Node:
    """Return the name nested in a C declarator, as in `*(*name)(int)`."""
    while node.type.endswith("_declarator") and node.named_child_count:
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return node


def _split(node: Node) -> tuple[str, str]:
    """Split `Stack<T>::push` or `Stack.prototype.push` into its owner, if any, and its name."""
    found = _LAST_NAME.search(node_text(node)[-200:].replace(".prototype.", "."))
    if not found:
        return "", ""
    return "" if found[1] in (None, "exports", "module", "this") else found[1], found[2]


def _heading(kind: str, node: Node, named: Node, data: bytes) -> str:
    start = named.start_byte - named.start_point[1]
    if named.start_byte - start > LONGEST_HEADING:
        start = named.start_byte
    end = start + 4 * LONGEST_HEADING
    body = node.child_by_field_name("body")
    if body and body.start_byte >= named.end_byte:
        before = body.prev_sibling
        while before and before.is_extra:
            before = before.prev_sibling
        end = min(end, max((before or named).end_byte, named.end_byte))
    elif kind == "declaration":
        end = min(end, node.end_byte)
    elif (line_end := data.find(b"\n", start, end)) >= 0:
        end = line_end
    text = " ".join(data[start:end].decode(errors="replace").split())
    text = text.replace("( ", "(").replace(", )", ")").replace(" )", ")").rstrip(" {:;")
    return text if len(text) <= LONGEST_HEADING else f"{text[:LONGEST_HEADING]}…"
