"""Finding a file's changed statements, and putting a probe before each to see whether it runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from tree_sitter import Node

from bot.languages.base.grammar import Dialect, node_text
from bot.languages.changed.tokens import TokenDiff, ancestors, is_comment, is_docstring


@dataclass(frozen=True)
class Site:
    """A statement that has changed, or that stands for code which was removed."""

    offset: int
    line: int
    last_line: int
    function: str | None
    """The name of the function that it is in, which may be empty. None if it runs on loading."""
    is_removal: bool = False


def sites_of(diff: TokenDiff) -> tuple[tuple[Site, ...], bool]:
    """Return the changed statements, and whether anything changed that none stands for."""
    removals = [_near_gap(diff, left, right) for left, right in diff.gaps]
    edits = [statement_of(diff.dialect, token) for token in diff.added]
    sites = {
        node.start_byte: _site(diff.dialect, node, is_removal=nodes is removals)
        for nodes in (removals, edits)
        for node in nodes
        if node
    }
    return tuple(site for _, site in sorted(sites.items())), diff.is_only_spacing or not all(
        [*removals, *edits]
    )


def with_probes(dialect: Dialect, data: bytes, marks: Mapping[Site, str]) -> bytes:
    """Return a file in which each site creates its mark, a path, when it runs."""
    for site in sorted(marks, key=lambda site: -site.offset):
        probe = dialect.probe.replace("MARK", marks[site]).encode()
        indent = data[data.rfind(b"\n", 0, site.offset) + 1 : site.offset]
        gap = b"\n" + indent if dialect.is_indented and not indent.strip() else b" "
        data = data[: site.offset] + probe + gap + data[site.offset :]
    place, text = dialect.probe_import
    return re.sub(place, lambda found: found[0] + text, data, count=1) if marks else data


def statement_of(dialect: Dialect, node: Node) -> Node | None:
    """Return the nearest statement around a node that can be probed, or its function's first."""
    functions = [each for each in ancestors(node) if each.type in dialect.functions.split()]
    if any(re.match(dialect.uncallable, each.text or b"") for each in functions):
        return None
    for each in ancestors(node):
        if _takes_probe(dialect, each):
            return each
    return _first_in(dialect, functions[-1].child_by_field_name("body")) if functions else None


def function_of(dialect: Dialect, node: Node | None) -> Node | None:
    """Return the outermost function that a node is, or is in."""
    around = [each for each in ancestors(node) if each.type in dialect.functions.split()]
    return around[-1] if around else None


def _site(dialect: Dialect, statement: Node, *, is_removal: bool) -> Site:
    name = None
    if function := function_of(dialect, statement.parent):
        named = (each.child_by_field_name("name") for each in ancestors(function))
        name = next(map(node_text, filter(None, named)), "")
    lines = statement.start_point[0] + 1, statement.end_point[0] + 1
    return Site(statement.start_byte, *lines, name, is_removal)


def _near_gap(diff: TokenDiff, left: Node | None, right: Node | None) -> Node | None:
    """Return a statement that has to run for code which was removed here to have run."""
    dialect, around_left = diff.dialect, set(ancestors(left))
    around = next((each for each in ancestors(right) if each in around_left), diff.root)
    if function := function_of(dialect, around):
        body = function.child_by_field_name("body")
        first = _first_in(dialect, body)
        return statement_of(dialect, first or function)
    is_block = around.type in dialect.blocks.split()
    return (_first_in(dialect, around) if is_block else None) or statement_of(dialect, around)


def _first_in(dialect: Dialect, block: Node | None) -> Node | None:
    if block and block.type not in dialect.blocks.split():  # Go's has a list inside
        block = next((c for c in block.named_children if c.type in dialect.blocks.split()), None)
    statements = block.named_children if block else []
    return next((each for each in statements if _takes_probe(dialect, each)), None)


def _takes_probe(dialect: Dialect, node: Node) -> bool:
    parent, before = node.parent, node.prev_named_sibling
    if not (parent and node.is_named and parent.type in dialect.blocks.split()):
        return False
    is_label = node == parent.child_by_field_name("value")
    has_attribute = bool(before and before.type == "attribute_item")
    is_prose = is_comment(node) or is_docstring(node, dialect)
    is_barred = re.match(dialect.unprobed, node.text or b"")
    return not (is_label or has_attribute or is_prose or is_barred)
