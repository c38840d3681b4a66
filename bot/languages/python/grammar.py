"""Parsing Python with tree-sitter, and resolving its imports."""

import ast
import posixpath
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from bot.languages.base.grammar import Dialect, FileIndex, Grammar, SyntaxFault, closest, node_text
from bot.languages.base.paths import parent

if TYPE_CHECKING:
    from tree_sitter import Node


def _resolve(importer: str, spec: str, files: FileIndex) -> list[str]:
    name = spec.lstrip(".")
    parts, dots = name.split("."), len(spec) - len(name)
    # The last part may be a name in the module rather than a module.
    stems = ["/".join(parts), "/".join(parts[:-1])]
    endings = ("/__init__.py", ".py", ".pyi")
    if dots:
        folder = posixpath.join(parent(importer), *[".."] * (dots - 1))
        return files.first(f"{folder}/{stem}{end}" for stem in stems for end in endings)
    for tail in (stem + end for stem in stems if stem for end in endings):
        roots = {path: path.removesuffix(tail) for path in files.ending(tail)}
        # Otherwise `import json` would find any package's own json.py.
        found = [
            p for p, root in roots.items() if not root or f"{root}__init__.py" not in files.all
        ]
        if found:
            return closest(importer, found)
    return []


def _imports(match: Mapping[str, "Node"]) -> Iterator[str]:
    module = node_text(match["from"]) if "from" in match else ""
    dot = "." if module and not module.endswith(".") else ""
    yield f"{module}{dot}{node_text(match['import'])}"


def _confirm_fault(before: str, after: str, fault: SyntaxFault | None) -> SyntaxFault | None:
    if _error(before):
        return fault
    # The grammar lets bad indentation pass, and our own Python may be older than the project's.
    error = _error(after)
    if error and (fault or isinstance(error, IndentationError)):
        return SyntaxFault(error.lineno or 1, error.msg)
    return fault if error else None


def _error(text: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text.removeprefix("\ufeff"))
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return SyntaxError("Python cannot read it")
    return None


_DIALECT = Dialect(
    blocks="module block",
    functions="function_definition",
    # Once only, since it may be in a hot loop. `_io` is used because tests mock `open` and `os`.
    probe='hasattr(__import__("sys"), "MARK") or '
    'setattr(__import__("sys"), "MARK", __import__("_io").FileIO("MARK", "w").close());',
    unprobed=rb"from __future__|case\b(?!\s*[=.])",
    docs=rb"""(?i)[rub]?["']|#!|#.*coding[:=]""",
    is_indented=True,
    always="(CODE) or True",
    never="(CODE) and False",
    null="None",
    no_statement="pass",
)
GRAMMAR = Grammar(
    parser="tree_sitter_python:language",
    suffixes=(".py", ".pyi"),
    queries=("python/python.scm",),
    dialect=_DIALECT,
    resolve=_resolve,
    imports=_imports,
    confirm_fault=_confirm_fault,
)
