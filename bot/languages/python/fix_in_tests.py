"""Detecting a fix that is hidden in test code. It would pass the tests and never reach a user."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Mapping

from bot.languages.base.runner import Kind
from bot.languages.base.trees import Diff, Tree
from bot.languages.python import syntax
from bot.languages.python.layout import PythonLayout

_TEST_CODE = ("module", "support")
_PERSISTENT_PATCH = re.compile(r"setattr|delattr|exec|.*patch.*\.start")
_TEST_TOOLS = re.compile(r"(_?pytest|unittest|hypothesis)\b|(.*\.)?_?assert")
_PATCHERS = ("setattr", "setitem", "patch", "patch.object", "patch.dict", "patch.multiple")


def objections(
    diff: Diff, kinds: Mapping[str, Kind], before: PythonLayout, after: PythonLayout
) -> Iterator[str]:
    python = [path for path in kinds if path.endswith(".py") and path in diff.fix]
    product = {*_names(diff.base, filter(before.is_product, diff.base.entries))}
    for path in python:
        if kinds[path] in _TEST_CODE:
            yield from _in_test_code(diff, path, product)

    own = _names(diff.fix, filter(after.is_product, diff.fix.entries))
    everything = _names(diff.fix, (path for path in diff.fix.entries if path.endswith(".py")))
    for path in filter(after.is_product, python):
        added = syntax.imported_modules(diff.fix, path) - syntax.imported_modules(diff.base, path)
        others = added - own.keys() - sys.stdlib_module_names
        for file in sorted({everything[name] for name in others if name in everything}):
            if kinds[file] in _TEST_CODE if file in kinds else before.is_test_code(file):
                yield f"{path}: imports {file}, which is test code. Move it into the source"


def may_leak(source: bytes) -> bool:
    """Check whether a test file mutates something it imports, which could affect other tests."""
    if not (module := syntax.parse(source)):
        return False
    imported = {local for local, _ in syntax.imports(module, "") if local}
    if any(name.partition(".")[0] in imported for name in _called_for_effect(module)):
        return True
    for node in ast.walk(module):
        name = syntax.dotted(node)
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            if name.partition(".")[0] in imported:
                return True
        elif isinstance(node, ast.Call) and _PERSISTENT_PATCH.fullmatch(name):
            return True
    return False


def _called_for_effect(module: ast.Module) -> Iterator[str]:
    """Yield the functions whose result is dropped, but for assertions and calls that must raise."""
    blocks = (node for node in ast.walk(module) if isinstance(node, ast.With))
    raising = {b.body[0] for b in blocks if "raises" in ast.unparse(b.items[-1]).lower()}
    for node in ast.walk(module):
        if isinstance(node, ast.Expr) and node not in raising:
            call = node.value.value if isinstance(node.value, ast.Await) else node.value
            if isinstance(call, ast.Call) and not _TEST_TOOLS.match(name := syntax.dotted(call)):
                yield name


def _in_test_code(diff: Diff, path: str, product: set[str]) -> Iterator[str]:
    for target in sorted(_patched(diff.fix, path, product) - _patched(diff.base, path, product)):
        yield (
            f"{path}: replaces `{target}`, which is code under test, for other tests too. "
            "A fix belongs in the source, and a mock inside the test that needs it"
        )
    names = product & syntax.module_names(diff.fix, path)
    if names and path not in diff.base and _is_searched(diff.fix, path):
        yield f"{path}: could be imported in place of the project's own `{min(names)}`"


def _is_searched(tree: Tree, path: str) -> bool:
    """Check whether a file is beside a test file, whose folder pytest puts first on sys.path."""
    folder = posixpath.dirname(path.removesuffix("/__init__.py"))
    beside = (each for each in tree.entries if posixpath.dirname(each) == folder)
    return any(each != path and "test" in posixpath.basename(each) for each in beside)


def _names(tree: Tree, paths: Iterable[str]) -> dict[str, str]:
    return {name: path for path in paths for name in syntax.module_names(tree, path)}


def _patched(tree: Tree, path: str, product: set[str]) -> set[str]:
    """Return the project's names that a file patches on import or in an autouse fixture."""
    if not (module := syntax.parse(tree.data(path))):
        return set()
    origins = syntax.origins(module, path)

    def is_code(name: str) -> bool:
        """Check for a project module, or a name in it or its classes. Instances do not count."""
        owner = name.removesuffix(".__code__").rpartition(".")[0]
        outer, _, last = owner.rpartition(".")
        return name in product or owner in product or (last[:1].isupper() and outer in product)

    nodes = _run_implicitly(module, with_autouse=posixpath.basename(path) == "conftest.py")
    return {target for node in nodes for target in _targets(node, origins) if is_code(target)}


def _run_implicitly(module: ast.Module, *, with_autouse: bool) -> Iterator[ast.AST]:
    """Yield the nodes that run on import, including those in the module's functions it calls."""
    functions = {node.name: node for node in module.body if isinstance(node, syntax.Function)}
    waiting: list[ast.AST] = list(module.body)
    while waiting:
        node = waiting.pop()
        if isinstance(node, syntax.Function):
            if with_autouse and syntax.is_autouse(node):
                waiting += node.body
        elif not isinstance(node, ast.ClassDef | ast.Lambda):
            yield node
            waiting += ast.iter_child_nodes(node)
            if isinstance(node, ast.Call) and (called := functions.pop(syntax.dotted(node), None)):
                waiting += called.body


def _targets(node: ast.AST, origins: Mapping[str, str]) -> Iterator[str]:
    def full_name(expression: ast.AST) -> str:
        first, dot, rest = syntax.dotted(expression).partition(".")
        return origins[first] + dot + rest if first in origins else ""

    match node:
        case ast.Subscript(owner, ast.Constant(str(name)), ast.Store()) if _is_modules(owner):
            yield name
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            yield full_name(node)
        case ast.Call(function, [first, *rest]) if syntax.dotted(function).endswith(_PATCHERS):
            words = [str(a.value) for a in [first, *rest[:1]] if isinstance(a, ast.Constant)]
            if isinstance(first, ast.Constant) or _is_modules(first):
                yield from words[:1]
            else:
                yield ".".join([full_name(first), *words])


def _is_modules(node: ast.AST) -> bool:
    return syntax.dotted(node) == "sys.modules"
