"""Comparing two versions of a file token by token, so that comments and layout do not count."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

from tree_sitter import Node

from bot.languages import syntax
from bot.languages.base.grammar import Dialect

STRING = re.compile(r"(\w+_)?string(_literal)?|char(acter)?_literal|rune_literal|regex")
_SPACE = re.compile(rb"[ \t\r\n]*")


class Token(NamedTuple):
    text: bytes
    node: Node
    opens_statement: bool


@dataclass(frozen=True)
class TokenDiff:
    dialect: Dialect
    root: Node
    """The tree of the new version."""
    data: bytes
    old: Sequence[Token]
    new: Sequence[Token]
    comments: tuple[list[bytes], list[bytes]]
    """The comments and docstrings of the old version, and of the new one."""
    by_whole_lines: bool = False
    """Whether every token of a line counts as added, if the line has gained or lost one."""

    @classmethod
    def of(cls, path: str, before: bytes, after: bytes) -> Self | None:
        if not (grammar := syntax.grammar_of(path, after)) or b"\0" in before + after:
            return None
        dialect, root = grammar.dialect, syntax.tree(grammar, after)
        old, old_docs = _tokens(syntax.tree(grammar, before), before, dialect)
        new, new_docs = _tokens(root, after, dialect)
        return cls(dialect, root, after, old, new, (old_docs, new_docs))

    @cached_property
    def added(self) -> list[Node]:
        """The new version's tokens that the old one does not have, in order."""
        added = [self.new[i].node for _, new in self._differences for i in new]
        if not self.by_whole_lines:
            return added
        cut = (a for a, b in self.gaps if a and b and a.start_point[0] == b.start_point[0])
        rows = {node.start_point[0] for node in (*added, *cut)}
        return [token.node for token in self.new if token.node.start_point[0] in rows]

    @property
    def gaps(self) -> Iterator[tuple[Node | None, Node | None]]:
        """The tokens on each side of where code was only removed, or a statement was replaced."""
        for old, new in self._differences:
            if not new or any(self.old[i].opens_statement for i in old):
                around = (new.start - 1, new.start)
                left, right = (self.new[i].node if 0 <= i < len(self.new) else None for i in around)
                yield left, right

    @property
    def has_changed_docs(self) -> bool:
        """Whether a comment or docstring has changed that a program may read."""
        old, new = ([c for c in side if re.match(self.dialect.docs, c)] for side in self.comments)
        return old != new

    @property
    def is_only_spacing(self) -> bool:
        """Whether nothing that is compared has changed. Spacing and modes can still matter."""
        return not self._differences and self.comments[0] == self.comments[1]

    @property
    def new_words(self) -> frozenset[str]:
        words = {each.text.strip() for each in self.new} - {each.text.strip() for each in self.old}
        return frozenset(word.decode(errors="replace") for word in words)

    def is_changed(self, node: Node) -> bool:
        """Check whether a node has an added token."""
        index = bisect_left(self.added, node.start_byte, key=lambda each: each.start_byte)
        return index < len(self.added) and self.added[index].start_byte < node.end_byte

    def restores_old(self, node: Node, text: bytes) -> bool:
        """Check whether replacing a node with `text` gives the old version back."""
        head = (each.text for each in self.new if each.node.end_byte <= node.start_byte)
        tail = (each.text for each in self.new if each.node.start_byte >= node.end_byte)
        return b"".join([*head, text, *tail]) == b"".join(each.text for each in self.old)

    def changed_nodes(self) -> Iterator[Node]:
        """Yield each node that has an added token, parents first."""
        waiting = [self.root]
        while waiting:
            node = waiting.pop()
            if self.is_changed(node):
                yield node
                waiting += [] if STRING.fullmatch(node.type) else reversed(node.children)

    @cached_property
    def _differences(self) -> list[tuple[range, range]]:
        """Compare lines, and then the tokens of the lines that differ, which is far quicker."""
        (old_lines, old_starts), (new_lines, new_starts) = _lines(self.old), _lines(self.new)
        found = []
        for old, new in _unequal(old_lines, new_lines):
            a, b = old_starts[old.start], new_starts[new.start]
            before = [each.text for each in self.old[a : old_starts[old.stop]]]
            after = [each.text for each in self.new[b : new_starts[new.stop]]]
            found += [
                (range(a + x.start, a + x.stop), range(b + y.start, b + y.stop))
                for x, y in _unequal(before, after)
            ]
        return found


def is_comment(node: Node) -> bool:
    return node.type.endswith("comment")


def is_docstring(node: Node, dialect: Dialect) -> bool:
    is_lone_string = node.type == "expression_statement" and node.child_count == 1
    return dialect.is_indented and is_lone_string and node.children[0].type == "string"


def ancestors(node: Node | None) -> Iterator[Node]:
    """Yield a node, and then each that encloses it."""
    while node:
        yield node
        node = node.parent


def _tokens(root: Node, data: bytes, dialect: Dialect) -> tuple[list[Token], list[bytes]]:
    """Return a file's tokens, and its comments and docstrings."""
    tokens, docs, waiting = [], [], [root]
    blocks, statements = dialect.blocks.split(), set()
    while waiting:
        node = waiting.pop()
        if is_comment(node) or is_docstring(node, dialect):
            docs.append(data[node.start_byte : node.end_byte].replace(b"\r\n", b"\n").rstrip())
        elif node.child_count and not STRING.fullmatch(node.type):
            waiting += reversed(node.children)
            if node.type in blocks:
                statements |= {child.start_byte for child in node.named_children}
        elif not _SPACE.fullmatch(text := data[node.start_byte : node.end_byte]):
            opens = node.start_byte in statements
            indent = _indent(node, data) if opens and dialect.is_indented else b""
            tokens.append(Token(indent + text.replace(b"\r\n", b"\n"), node, opens))
    return tokens, docs


def _indent(token: Node, data: bytes) -> bytes:
    """Return the space before a token, if it begins its line."""
    before = data[token.start_byte - token.start_point[1] : token.start_byte]
    return before if _SPACE.fullmatch(before) else b""


def _lines(tokens: Sequence[Token]) -> tuple[list[bytes], list[int]]:
    """Return each line's tokens as one text, and the index of each line's first token."""
    lines, starts = [], [0]
    for _, group in groupby(tokens, key=lambda each: each.node.start_point[0]):
        texts = [each.text for each in group]
        lines.append(b"\0".join(texts))
        starts.append(starts[-1] + len(texts))
    return lines, starts


def _unequal(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[tuple[range, range]]:
    for tag, a, a_end, b, b_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield range(a, a_end), range(b, b_end)
