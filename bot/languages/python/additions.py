"""Telling whether an edit to a test file only adds to its tests, and what it adds."""

import ast
import copy
import re
from collections.abc import Sequence

from bot.languages.python import syntax

_RUNS_UNASKED = re.compile(r"(?i)(async)?(set_?up|tear_?down)|pytest|load_tests|run$|__")


def added_code(before: bytes, after: bytes) -> bytes | None:
    """Return the statements that an edit adds, with the file's imports.

    The result is None if the edit could make an old test easier to pass. It may change imports and
    parameters, define new names, and add to the end of a test.
    """
    old, new = syntax.parse(before), syntax.parse(after)
    if not (old and new) or (added := _added(old.body, new.body)) is None:
        return None
    imports = [each for each in ast.walk(new) if isinstance(each, ast.Import | ast.ImportFrom)]
    return "\n".join(map(ast.unparse, [*imports, *added])).encode(errors="replace")


def _added(old: Sequence[ast.stmt], new: Sequence[ast.stmt]) -> list[ast.stmt] | None:
    waiting = [each for each in old if not isinstance(each, ast.Import | ast.ImportFrom)]
    taken = {name for each in old for node in ast.walk(each) if (name := _name(node))}
    added: list[ast.stmt] = []
    for statement in new:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            continue
        if waiting and (more := _extension(waiting[0], statement)) is not None:
            del waiting[0]
            added += more
        elif _is_new_definition(statement, taken):
            added.append(statement)
        else:
            return None
    return None if waiting else added


def _extension(old: ast.stmt, new: ast.stmt) -> list[ast.stmt] | None:
    """Return what `new` adds to `old`, or None if it is not the same statement or more of it."""
    if ast.dump(old) == ast.dump(new):
        return []
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        return _added(old.body, new.body) if _heading(old) == _heading(new) else None
    if not (isinstance(old, syntax.Function) and isinstance(new, syntax.Function)):
        return None
    kept, more = new.body[: len(old.body)], new.body[len(old.body) :]
    is_same = [_heading(old), *map(ast.dump, old.body)] == [_heading(new), *map(ast.dump, kept)]
    return more if is_same and old.name.startswith("test") else None


def _heading(definition: ast.ClassDef | syntax.Function) -> str:
    bare = copy.copy(definition)
    bare.body = []
    decorators = definition.decorator_list
    bare.decorator_list = [d for d in decorators if not syntax.dotted(d).endswith("parametrize")]
    return ast.dump(bare)


def _is_new_definition(statement: ast.stmt, taken: set[str]) -> bool:
    """Check whether a statement only defines a name that neither old tests nor the runner use."""
    match statement:
        case ast.Assign([ast.Name(name)]):
            pass
        case _:
            name = _name(statement)
    is_automatic = isinstance(statement, syntax.Function) and "autouse" in _heading(statement)
    return bool(name) and not (name in taken or _RUNS_UNASKED.match(name) or is_automatic)


def _name(node: ast.AST) -> str:
    match node:
        case ast.Name(name) | ast.arg(name) | ast.Attribute(attr=name):
            return name
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return name
    return ""
