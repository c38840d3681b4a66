"""Finding the new branches and table entries that single out particular values."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tree_sitter import Node

from bot.languages.base.grammar import node_text
from bot.languages.changed.tokens import STRING, TokenDiff, ancestors

_NUMBER = re.compile(r"integer|float|number|\w*(int|integer|float|point|number)_literal")
_CONSTANT = re.compile(r"true|false|boolean(_literal)?")
_QUOTES = re.compile(r"""(?s)\w*#*("{3}|'{3}|["'`/])(.*)\1[#a-z]*""")
_CHOICE = re.compile(r"(else_?|el|els)?(if|unless)(_\w+)?|(ternary|conditional)(_expression)?")
_ENTRY = re.compile(
    r"pair|keyed_element|array_element_initializer|match_arm|when|switch_(case|rule|block_\w+)"
    r"|case_(clause|statement)|expression_case"
)
_EQUALITY = frozenset({"==", "===", "!=", "!=="})
_CHARACTER_CODE = re.compile(r"\b(ord|charCodeAt|codePointAt)\(")
_ORDERING = re.compile(r"[<>]=?")
_MESSAGE = re.compile(
    r"(?i)(raise|throw|assert|panic)\b|[\w.:]*(warn\w*|error\w*|exception|log(ger|ging)?\b|debug)[\w.]*!?\("
)
_REPLACING = re.compile(r"(?i)(replace(All)?|\bg?sub)$")
_NAMING = re.compile(r"assignment\w*|variable_declarator|(const|var)_spec|(const|static)_item")


@dataclass(frozen=True)
class Branch:
    line: int
    keys: tuple[str, ...]
    """The strings and numbers that select it."""
    results: tuple[str, ...]
    """The strings and numbers that it gives."""
    computed: tuple[str, ...]
    """The strings and numbers that it wants the result of a call to equal."""


def branches_in(diff: TokenDiff) -> Iterator[Branch]:
    """Yield each changed condition, comparison, case, table entry and call of `replace`."""
    nodes = list(diff.changed_nodes())
    named = {
        node_text(node.named_children[0]): node.named_children[-1]
        for node in nodes
        if _NAMING.fullmatch(node.type) and node.named_child_count > 1
        if _is_data(node.named_children[-1])
    }
    inside = 0
    for node in nodes:
        selector, outcome = _sides(node)
        if selector and node.start_byte >= inside and diff.is_changed(selector):
            inside = selector.end_byte
            results = (value for each in outcome for _, value in literals_in(each))
            line = selector.start_point[0] + 1
            keys, computed = _keys(diff, selector, named), _computed(diff, selector, named)
            yield Branch(line, tuple(keys), tuple(results), tuple(computed))


def condition_of(node: Node) -> Node | None:
    """Return the condition of an `if`, a conditional expression, or a case in a bare `switch`."""
    if node.type == "expression_case" and node.parent:
        is_bare = not node.parent.child_by_field_name("value")
        return node.child_by_field_name("value") if is_bare else None
    if not (node.is_named and _CHOICE.fullmatch(node.type)):
        return None
    is_python = node.type == "conditional_expression" and node.named_child_count == 3
    return node.child_by_field_name("condition") or (node.named_children[1] if is_python else None)


def is_literal(node: Node) -> bool:
    return node.is_named and any(kind.fullmatch(node.type) for kind in (STRING, _NUMBER, _CONSTANT))


def is_in_message(node: Node) -> bool:
    """Check whether a node is part of an error or a log message."""
    for each in ancestors(node.parent):
        if _MESSAGE.match(node_text(each)[:80]):
            return True
        if each.type.endswith(("statement", "block")):
            break
    return False


def literals_in(root: Node) -> Iterator[tuple[Node, str]]:
    """Yield each string, without its quotes, and each number, without its sign."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if STRING.fullmatch(node.type) and (found := _QUOTES.fullmatch(node_text(node))):
            yield node, found[2].removeprefix("^").removesuffix("$")
        elif node.is_named and _NUMBER.fullmatch(node.type):
            yield node, node_text(node).replace("_", "").lstrip("-").removesuffix(".0")
        else:
            waiting += reversed(node.children)


def _sides(node: Node) -> tuple[Node | None, list[Node]]:
    """Return the part of a node that selects, and the parts that it leads to."""
    parts = node.named_children
    if condition := condition_of(node):
        return condition, [each for each in parts if each != condition][:1]
    if _ENTRY.fullmatch(node.type) and len(parts) > 1:
        return parts[0], parts[1:]
    if (_EQUALITY | {"in", "not in"}) & {each.type for each in node.children}:
        return (None if node.type.startswith("for") else node), []
    before = node.prev_sibling
    is_call = node.type.startswith("argument") and len(parts) > 1
    if is_call and before and _REPLACING.search(node_text(before)[-20:]):
        return parts[-2], parts[-1:]
    return None, []


def _keys(diff: TokenDiff, selector: Node, named: Mapping[str, Node]) -> Iterator[str]:
    """Yield the new literals that a selector tests for, following the names of new constants."""
    names = set(re.findall(r"\w+", node_text(selector)))
    for root in (selector, *(value for name, value in named.items() if name in names)):
        for node, value in literals_in(root):
            beside = {each.type for each in node.parent.children} if node.parent else set()
            is_bound = any(map(_ORDERING.fullmatch, beside))
            if diff.is_changed(node) and not is_bound:
                yield value


def _computed(diff: TokenDiff, node: Node, named: Mapping[str, Node]) -> Iterator[str]:
    sides = node.named_children
    if len(sides) == 2 and _EQUALITY.intersection(each.type for each in node.children):
        for call, other in (sides, sides[::-1]):
            value = named.get(node_text(other), other)
            is_call = "(" in node_text(call) and not _CHARACTER_CODE.search(node_text(call))
            whole = (text for each, text in literals_in(value) if each.text == value.text)
            yield from whole if is_call and diff.is_changed(value) else ()
    else:
        yield from (each for side in sides for each in _computed(diff, side, named))


def _is_data(node: Node) -> bool:
    """Check whether a value is mostly literals, as a constant or a table is."""
    return 3 * sum(len(each.text or b"") for each, _ in literals_in(node)) > len(node.text or b"")
