"""Detecting a syntax error that a change to a file has introduced."""

from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from bot.languages.base.grammar import Grammar, SyntaxFault
from bot.languages.syntax.grammars import grammar_of, tree


def find_new_fault(path: str, before: str, after: str) -> SyntaxFault | None:
    old, new = (text.encode(errors="replace") for text in (before, after))
    if not (grammar := grammar_of(path, new)):
        return None
    fault = _added(grammar, old, new)
    return grammar.confirm_fault(before, after, fault) if grammar.confirm_fault else fault


def _added(grammar: Grammar, old: bytes, new: bytes) -> SyntaxFault | None:
    errors = list(_errors(tree(grammar, new)))
    known = list(_errors(tree(grammar, old))) if errors else []
    if len(errors) <= len(known):
        return None
    old_lines, new_lines = old.split(b"\n"), new.split(b"\n")
    pairs = enumerate(zip(old_lines, new_lines, strict=False))
    changed = next((row for row, (a, b) in pairs if a != b), len(old_lines) - 1)
    seen = Counter(old_lines[node.start_point[0]].strip() for node in known)
    for node in errors:
        text = new_lines[node.start_point[0]].strip()
        seen[text] -= 1
        if seen[text] < 0:
            break
    if node.is_missing:
        return SyntaxFault(node.start_point[0] + 1, f"expected `{node.type}`")
    # An error node may span much more than the mistake, so prefer the first edited line in it.
    first, last = node.start_point[0], node.end_point[0]
    return SyntaxFault((changed if first <= changed <= last else first) + 1)


def _errors(root: Node) -> Iterator[Node]:
    """Yield the error nodes in source order, with a nested error before its parent."""
    pending = [(root, False)] if root.has_error else []
    while pending:
        node, entered = pending.pop()
        inner = [] if entered else [child for child in node.children if child.has_error]
        if inner:
            pending += [(node, True)] * node.is_error + [(child, False) for child in inner[::-1]]
        else:
            yield node
