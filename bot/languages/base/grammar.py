"""What a language provides so that its files can be outlined, probed and mutated.

Imports are resolved by convention. Build settings are not read, so an alias in one is guessed at.
"""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node


def node_text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def plain_import(match: Mapping[str, Node]) -> Iterable[str]:
    """Return the text of a query's `@import` capture, without its quotes."""
    return filter(None, [node_text(match["import"]).strip("\"'`<>")])


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """What bot/languages/changed/ needs to rewrite code. Node types are separated by spaces."""

    blocks: str
    """The nodes whose children are statements that run."""
    functions: str
    """The nodes whose `body` runs only when it is called."""
    probe: str
    """A statement, on one line, that creates a file or folder at `MARK`."""
    probe_import: tuple[bytes, bytes] = (b"", b"")
    """A regex for the first place to import what `probe` needs, and the text to put after it."""
    unprobed: bytes = rb"(?!)"
    """A regex for the start of a statement before which no other may be put."""
    uncallable: bytes = rb"(?!)"
    """A regex for the start of a function in which `probe` would not compile."""
    docs: bytes = rb"(?!)"
    """A regex for the start of a comment, or a lone string, that a program may read."""
    is_indented: bool = False
    always: str = "(CODE) || true"
    never: str = "(CODE) && false"
    null: str = ""
    """A value that can stand in for any other, if the language has one."""
    no_statement: str = ";"


@dataclass(frozen=True, kw_only=True)
class Grammar:
    parser: str
    """The `module:function` that returns the tree-sitter language. It is imported on first use."""
    suffixes: tuple[str, ...]
    queries: tuple[str, ...]
    """The files of queries, from bot/languages/. syntax.py explains their captures."""
    dialect: Dialect
    resolve: Callable[[str, str, FileIndex], list[str]]
    """Returns the files that an import refers to, given the importer's path and the import."""
    imports: Callable[[Mapping[str, Node]], Iterable[str]] = plain_import
    """Returns the imports in one match of the queries."""
    claims: tuple[tuple[str, bytes], ...] = ()
    """Suffixes of another grammar, each with a regex for content that needs this one instead."""
    confirm_fault: Callable[[str, str, SyntaxFault | None], SyntaxFault | None] | None = None
    """Corrects the grammar's opinion of an edit, given the text before and after it."""
    has_bare_functions: bool = False
    """Whether a function can be defined without a keyword, so that only parsing finds it."""
    imports_folders: bool = False
    """Whether an import names a folder, and takes all of its files."""
    imports_unnamed: bool = False
    """Whether a file can be imported from nearby without being named."""


@dataclass(frozen=True)
class SyntaxFault:
    line: int
    cause: str = ""


class FileIndex:
    """A repository's paths, indexed for resolving imports."""

    def __init__(self, paths: Collection[str]) -> None:
        self.all = frozenset(paths)
        self.by_name: dict[str, list[str]] = defaultdict(list)
        self.by_folder: dict[str, list[str]] = defaultdict(list)
        for path in sorted(paths):
            folder, _, name = path.rpartition("/")
            self.by_name[name].append(path)
            self.by_folder[folder].append(path)

    def first(self, candidates: Iterable[str]) -> list[str]:
        return next(
            ([path] for path in map(posixpath.normpath, candidates) if path in self.all), []
        )

    def ending(self, tail: str) -> list[str]:
        named = self.by_name.get(posixpath.basename(tail), [])
        return [path for path in named if path == tail or path.endswith(f"/{tail}")]

    def inside(self, folder: str, suffix: str) -> list[str]:
        return [path for path in self.by_folder.get(folder, []) if path.endswith(suffix)]


def closest(importer: str, found: list[str]) -> list[str]:
    """Return the file that is closest to the importer, in a list, or an empty list."""

    def distance(path: str) -> tuple[int, int]:
        return -len(posixpath.commonpath([importer, path])), path.count("/")

    return sorted(found, key=distance)[:1]
