"""The ways in which a change could alter what unittest, or Django, runs or reports."""

import ast
import posixpath
import re
from collections.abc import Iterator

from bot.languages.base.trees import Diff, Tree
from bot.languages.python import syntax
from bot.languages.python.tampering import changes, implicit_load_reason

_RUNNER_MODULES = frozenset({"unittest", "doctest", "django"})
_MAY_OVERRIDE = re.compile(rb"load_tests|TEST_RUNNER|unittest|django\.test|Runner")
_RUNNER_CLASS = re.compile(r"(Test(Suite)?|Discover)Runner$|Test(Loader|Result|Suite|Program)$")
_FRAMEWORK = re.compile(r"(unittest|django\.test)\.(?!mock\.)")


def tampering_in(diff: Diff) -> Iterator[str]:
    for path in diff.paths:
        if problem := implicit_load_reason(diff, path, _RUNNER_MODULES):
            yield f"{path}: {problem}"
        if not path.endswith(".py"):
            continue
        was, now = _runner_overrides(diff.base, path), _runner_overrides(diff.fix, path)
        if not (path in diff.base and path in diff.fix) and not _is_package(path):
            # A module's own `load_tests` reaches no other file.
            was.pop("load_tests", None)
            now.pop("load_tests", None)
        for name, how in changes(was, now):
            yield f"{path}: `{name}` was {how}"


def _is_package(path: str) -> bool:
    return posixpath.basename(path) == "__init__.py"


def _runner_overrides(tree: Tree, path: str) -> dict[str, list[str]]:
    data = tree.data(path)
    if not _MAY_OVERRIDE.search(data) or not (module := syntax.parse(data)):
        return {}
    # Not `syntax.origins`, in which an earlier `import a` would hide a later import as `a`.
    origins = {
        local: local if full.startswith(f"{local}.") else full  # `import a.b` binds `a`
        for local, full in syntax.imports(module, path)
        if local
    }
    found: dict[str, list[str]] = {}
    for node in ast.walk(module):
        for name in _overridden_names(node, origins):
            found.setdefault(name, []).append(ast.dump(node))
    return found


def _overridden_names(node: ast.AST, origins: dict[str, str]) -> Iterator[str]:
    def full_name(expression: ast.AST) -> str:
        first, dot, rest = syntax.dotted(expression).partition(".")
        return origins.get(first, first) + dot + rest

    match node:
        case ast.FunctionDef("load_tests") | ast.alias("load_tests") | ast.alias(_, "load_tests"):
            yield "load_tests"
        case ast.ClassDef(name, bases) if any(_RUNNER_CLASS.search(full_name(b)) for b in bases):
            yield name
        case ast.Assign() | ast.AnnAssign():
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            for name in map(full_name, targets):
                if name.endswith(("TEST_RUNNER", "load_tests")) or _FRAMEWORK.match(name):
                    yield name
        case ast.Call(ast.Name("setattr"), [owner, *_]) if _FRAMEWORK.match(f"{full_name(owner)}."):
            yield full_name(owner)
