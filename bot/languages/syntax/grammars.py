"""Choosing a file's grammar, parsing with it, and resolving its imports."""

import pkgutil
import posixpath
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files as package_files

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from bot.languages import LANGUAGES
from bot.languages.base.grammar import FileIndex, Grammar
from bot.text import decode

_GRAMMARS = [grammar for language in LANGUAGES.values() for grammar in language.grammars]
_BY_SUFFIX = {suffix: grammar for grammar in _GRAMMARS for suffix in grammar.suffixes}


def grammar_of(path: str, data: bytes = b"") -> Grammar | None:
    """Return a file's grammar. Where two share a suffix, the content decides."""
    suffix = posixpath.splitext(path)[1]
    for grammar in _GRAMMARS if data else ():
        if any(suffix == shared and re.search(sign, data) for shared, sign in grammar.claims):
            return grammar
    return _BY_SUFFIX.get(suffix)


def source(data: bytes) -> bytes:
    """Convert UTF-16 and UTF-32 to UTF-8, which the grammars need."""
    return decode(data).encode() if b"\0" in data[:64] else data


def tree(grammar: Grammar, data: bytes) -> Node:
    return Parser(_language(grammar)).parse(data).root_node


def matches(grammar: Grammar, root: Node) -> Iterator[dict[str, Node]]:
    """Yield the captures of each match of the grammar's queries."""
    for _, captures in QueryCursor(_query(grammar)).matches(root):
        yield {name: nodes[0] for name, nodes in captures.items()}


@cache
def _language(grammar: Grammar) -> Language:
    return Language(pkgutil.resolve_name(grammar.parser)())


@cache
def _query(grammar: Grammar) -> Query:
    texts = [(package_files("bot.languages") / path).read_text() for path in grammar.queries]
    return Query(_language(grammar), "\n".join(texts))


def resolve_import(importer: str, spec: str, files: FileIndex) -> list[str]:
    """Return the repository's files that an import refers to; none for an external one."""
    grammar = grammar_of(importer)
    found = grammar.resolve(importer, spec, files) if grammar else []
    return [path for path in found if path != importer]
