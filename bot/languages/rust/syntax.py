"""Dividing a Rust file into test code and production code.

The parser's process imports this, so it must import nothing heavy.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from bot.languages.parser_process import run_isolated
from bot.languages.rust.grammar import GRAMMAR
from bot.languages.syntax import tree

Edit = tuple[int, int, bytes]
"""The start and end offsets of some code, and what replaces it."""

_HOLDS_TESTS = re.compile(rb"#\[\s*(\w+::)*(test|rstest|test_case|quickcheck|\w+_test)\b")

_COMMENTS = ("line_comment", "block_comment")
_SCOPES = ("mod_item", "impl_item", "trait_item")
_TEST_ATTRIBUTE = re.compile(r"(\w+::)*(test|rstest|test_case|quickcheck|proptest|\w+_test)\b(?!:)")
_MAX_DEPTH = 50


@dataclass(frozen=True)
class Item:
    """A Rust item with the attributes and comments above it. Positions are byte offsets."""

    key: str
    """An identifier that matches the same item in another version of the file."""
    lead: int
    """The offset at which the previous item ends."""
    end: int
    is_test: bool
    """Whether the item is compiled only for tests."""
    module: str = ""
    path: str = ""
    """The value of the item's `#[path]` attribute, if any."""
    inside: "ItemScope | None" = None


@dataclass(frozen=True)
class ItemScope:
    start: int
    """The offset at which a first item would go: after the brace and any inner attributes."""
    items: tuple[Item, ...]
    is_test: bool = False

    def tests(self) -> Iterator[Item]:
        """Yield the outermost items of test code."""
        for item in self.items:
            if item.is_test:
                yield item
            elif item.inside:
                yield from item.inside.tests()


NO_ITEMS = ItemScope(0, ())


def parse(data: bytes) -> ItemScope:
    """Parse a file into items. If the parser fails it has none, so it is all production code."""
    return _parsed(data) or NO_ITEMS


def can_parse(data: bytes) -> bool:
    return _parsed(data) is not None


@lru_cache(maxsize=256)
def _parsed(data: bytes) -> ItemScope | None:
    return run_isolated(_top_scope, data)


def code(data: bytes) -> str:
    """Return the code without comments or whitespace. Comments stay if the parser fails."""
    bare = run_isolated(_bare_code, data)
    return b"".join(data.split()).decode(errors="replace") if bare is None else bare


def holds_tests(data: bytes) -> bool:
    return bool(_HOLDS_TESTS.search(data))


def test_part(data: bytes) -> list[bytes]:
    return [data[item.lead : item.end].strip() for item in parse(data).tests()]


def production_code(data: bytes) -> bytes:
    """Return the file without its test code."""
    if (scope := parse(data)).is_test:
        return b""
    return edited(data, [(item.lead, item.end, b"") for item in scope.tests()]).strip()


def edited(data: bytes, edits: Iterable[Edit]) -> bytes:
    """Apply edits, so that a comment at the end of one piece does not swallow the next."""
    parts, place = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        parts += [data[place:start], text]
        place = end
    joined = bytearray()
    for part in filter(None, [*parts, data[place:]]):
        is_in_comment = b"//" in joined[joined.rfind(b"\n") + 1 :]
        joined += b"\n" + part if is_in_comment and part[:1] not in b"\r\n" else part
    return bytes(joined)


def _top_scope(data: bytes) -> ItemScope:
    return _scope(tree(GRAMMAR, data).children, 0, data, 0)


def _bare_code(data: bytes) -> str:
    """Return the code without comments or any space between tokens."""
    tokens, waiting = [], [tree(GRAMMAR, data)]
    while waiting:
        if (node := waiting.pop()).type in _COMMENTS:
            continue
        if node.child_count and "string" not in node.type:
            waiting += reversed(node.children)
        else:
            tokens.append(data[node.start_byte : node.end_byte])
    return b"".join(tokens).decode(errors="replace")


def _scope(nodes: Sequence[Node], start: int, data: bytes, depth: int) -> ItemScope:
    items: list[Item] = []
    attributes: list[str] = []
    seen: Counter[str] = Counter()
    lead, is_test = start, False
    for node in nodes:
        text = data[node.start_byte : node.end_byte]
        if node.type == "attribute_item":
            attributes.append(_attribute(text))
        elif node.type == "inner_attribute_item" or text.startswith((b"//!", b"/*!")):
            is_test |= node.type not in _COMMENTS and _is_for_tests(_attribute(text))
            if not items:
                start = lead = node.start_byte + len(text.rstrip())
        elif node.is_named and node.type not in (*_COMMENTS, "empty_statement"):
            key = _key(node, data)
            seen[key] += 1
            items.append(_item(node, f"{key} {seen[key]}", lead, attributes, data, depth))
            lead, attributes = items[-1].end, []
    return ItemScope(start, tuple(items), is_test)


def _item(
    node: Node, key: str, lead: int, attributes: Sequence[str], data: bytes, depth: int
) -> Item:
    inside = None
    if node.type in _SCOPES and depth < _MAX_DEPTH and (body := node.child_by_field_name("body")):
        inside = _scope(body.children, body.start_byte + 1, data, depth + 1)
    is_call = node.type in ("macro_invocation", "expression_statement")
    is_test = (
        any(map(_is_for_tests, attributes))
        or bool(inside and inside.is_test)
        or (is_call and _is_block_of_tests(data[node.start_byte : node.end_byte]))
    )
    module = _name(node, data).removeprefix("r#") if node.type == "mod_item" else ""
    path = next((each[6:-1] for each in attributes if each.startswith('path="')), "")
    return Item(key, lead, _end(node, data), is_test, module, path, inside)


def _end(node: Node, data: bytes) -> int:
    """Return an item's end offset, past a `;` that the grammar omits and any trailing comment."""
    found = re.compile(rb";?([ \t]*//[^\r\n]*)?").match(data, node.end_byte)
    return found.end() if found else node.end_byte


def _is_block_of_tests(call: bytes) -> bool:
    """Check whether a macro call holds nothing but tests, unlike, say, `cfg_if!`."""
    return bool(re.match(rb"(\w+::)*(proptest|quickcheck|rusty_fork_test)\s*!", call))


def _name(node: Node, data: bytes) -> str:
    name = node.child_by_field_name("name")
    return data[name.start_byte : name.end_byte].decode(errors="replace") if name else ""


def _key(node: Node, data: bytes) -> str:
    body = node.child_by_field_name("body")
    head = data[node.start_byte : body.start_byte if body else node.end_byte]
    return f"{node.type} {_name(node, data) or b''.join(head.split()).decode(errors='replace')}"


def _attribute(text: bytes) -> str:
    """Return the text between an attribute's brackets, without whitespace outside strings."""
    inner = text[text.find(b"[") + 1 : -1].decode(errors="replace")
    return re.sub(r'("[^"]*")|\s+', lambda found: found[1] or "", inner)


def _is_for_tests(attribute: str) -> bool:
    if attribute.startswith("cfg("):
        return _needs_test(attribute[4:-1])
    return bool(_TEST_ATTRIBUTE.match(attribute))


def _needs_test(condition: str, depth: int = 0) -> bool:
    operator, _, rest = condition.rstrip(",").partition("(")
    if operator not in ("all", "any") or depth > _MAX_DEPTH:
        return operator == "test"
    needs = [_needs_test(each, depth + 1) for each in _operands(rest[:-1]) if each]
    return any(needs) if operator == "all" else bool(needs) and all(needs)


def _operands(text: str) -> Iterator[str]:
    depth, operand = 0, ""
    for token in re.findall(r'"[^"]*"|.', text):
        if token == "," and not depth:
            yield operand
            operand = ""
        else:
            depth += (token == "(") - (token == ")")
            operand += token
    yield operand
