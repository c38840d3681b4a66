"""Choosing the tree-sitter grammar for a file. Each is loaded on first use."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.resources import files

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from bot.text import decode

LARGEST = 1_000_000

_SUFFIXES = {
    "python": ".py .pyi",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c .h",
    "cpp": ".cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .tpp",
}
_GRAMMARS = {suffix: name for name, listed in _SUFFIXES.items() for suffix in listed.split()}
_QUERIES = {
    "typescript": ("javascript", "typescript"),
    "tsx": ("javascript", "typescript"),
    "cpp": ("c", "cpp"),
}
_ONLY_IN_CPP = re.compile(rb"^[ \t]*(?:template ?<|(?:namespace|class) \w+\s*[{:;])|\bstd::", re.M)


def has_grammar(path: str) -> bool:
    return bool(grammar_of(path))


def grammar_of(path: str, data: bytes = b"") -> str:
    """Return a file's grammar name, or "". C and C++ share `.h`, so there the content decides."""
    suffix = posixpath.splitext(path)[1]
    return "cpp" if suffix == ".h" and _ONLY_IN_CPP.search(data) else _GRAMMARS.get(suffix, "")


def source(data: bytes) -> bytes:
    """Convert UTF-16 and UTF-32 to UTF-8, which the grammars need."""
    return decode(data).encode() if b"\0" in data[:64] else data


def tree(grammar: str, data: bytes) -> Node:
    return Parser(_language(grammar)).parse(data).root_node


def matches(grammar: str, root: Node) -> Iterator[dict[str, Node]]:
    """Yield the captures of each match of the grammar's queries, which are in queries/."""
    for _, captures in QueryCursor(_query(grammar)).matches(root):
        yield {name: nodes[0] for name, nodes in captures.items()}


@cache
def _language(grammar: str) -> Language:
    if grammar in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{grammar}")())
    return Language(import_module(f"tree_sitter_{grammar}").language())


@cache
def _query(grammar: str) -> Query:
    folder = files(__package__) / "queries"
    texts = [(folder / f"{name}.scm").read_text() for name in _QUERIES.get(grammar, (grammar,))]
    return Query(_language(grammar), "\n".join(texts))
