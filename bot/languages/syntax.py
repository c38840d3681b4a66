"""What one source file defines and imports, and whether it parses, by tree-sitter.

The queries are our own, because the grammars' `tags.scm` have no imports, variables or tests,
and for C they end a function at its declarator. In them `@name` is what is defined, `@owner` the
type that it is attached to from outside, `@import` what is imported, and any other capture is
the definition, named for its kind.
"""

import pkgutil
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files as package_files
from typing import TypeVar

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from bot.languages import LANGUAGES
from bot.languages.base.grammar import FileIndex, Grammar, SyntaxFault, node_text
from bot.languages.parser_process import run_isolated
from bot.text import decode

_T = TypeVar("_T")
_LARGEST = 1_000_000
_GRAMMARS = [grammar for language in LANGUAGES.values() for grammar in language.grammars]
_BY_SUFFIX = {suffix: grammar for grammar in _GRAMMARS for suffix in grammar.suffixes}

_LONGEST_HEADING = 140
_PARTS = ("name", "owner")
_HOLD_METHODS = ("class", "impl", "interface", "struct", "trait")
_HOLD_LOCALS = ("function", "method", "test")
_LAST_NAME = re.compile(
    r"(?:(\w+)(?:<.*>)?(?:::|\.))?(~?[\w$#]+[?!=]?|operator\W+)(?:<.*>|\[.*\])?$"
)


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


def parse(path: str, data: bytes) -> Parsed:
    """Return a file's outline; empty if it has no grammar, is huge or breaks the parser. Blocks."""
    return run_if_parsable(_outline, path, data) or Parsed()


def new_fault(path: str, before: str, after: str) -> SyntaxFault | None:
    """Return a syntax error that the edit added. Old ones may be gaps in the grammar. Blocks."""
    return run_if_parsable(_find_new_fault, path, before, after)


def run_if_parsable(function: Callable[..., _T], path: str, *texts: str | bytes) -> _T | None:
    """Call `function` in the parser's process, unless the file has no grammar or is huge."""
    if not grammar_of(path) or max(map(len, texts)) > _LARGEST:
        return None
    return run_isolated(function, path, *texts)


def resolve_import(importer: str, spec: str, files: FileIndex) -> list[str]:
    """Return the repository's files that an import refers to; none for an external one."""
    grammar = grammar_of(importer)
    found = grammar.resolve(importer, spec, files) if grammar else []
    return [path for path in found if path != importer]


def grammar_of(path: str, data: bytes = b"") -> Grammar | None:
    """Return a file's grammar. Where two share a suffix, the content decides."""
    suffix = posixpath.splitext(path)[1]
    for grammar in _GRAMMARS if data else ():
        if any(suffix == shared and re.search(sign, data) for shared, sign in grammar.claims):
            return grammar
    return _BY_SUFFIX.get(suffix)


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


def _outline(path: str, data: bytes) -> Parsed:
    if b"\0" in data[:64]:  # UTF-16 or UTF-32, where the grammars need UTF-8
        data = decode(data).encode()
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
    if named.start_byte - start > _LONGEST_HEADING:
        start = named.start_byte
    end = start + 4 * _LONGEST_HEADING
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
    return text if len(text) <= _LONGEST_HEADING else f"{text[:_LONGEST_HEADING]}…"


def _find_new_fault(path: str, before: str, after: str) -> SyntaxFault | None:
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
