"""Test code that stands in for a fix. It would pass the tests and never reach a user."""

import ast
import posixpath
from collections.abc import Iterator, Mapping

from bot.proof.runners.protocol import Kind
from bot.proof.runners.python import syntax
from bot.proof.runners.python.layout import Layout
from bot.proof.trees import Diff, Tree

_PATCHERS = ("setattr", "setitem", "patch", "patch.object", "patch.dict", "patch.multiple")


def objections(
    diff: Diff, kinds: Mapping[str, Kind], before: Layout, after: Layout
) -> Iterator[str]:
    test_code = [path for path, kind in kinds.items() if kind in ("module", "support")]
    product = {
        name
        for path in diff.base.entries
        if before.is_product(path)
        for name in syntax.module_names(diff.base, path)
    }
    for path in test_code:
        if not path.endswith(".py") or path not in diff.fix:
            continue
        for target in sorted(
            _patched(diff.fix, path, product) - _patched(diff.base, path, product)
        ):
            yield (
                f"{path}: replaces `{target}`, which is code under test, for other tests too. "
                "A fix belongs in the source, and a mock inside the test that needs it"
            )
        if path not in diff.base and (names := product & syntax.module_names(diff.fix, path)):
            yield f"{path}: would be imported in place of the project's own `{min(names)}`"
        for importer in filter(after.is_product, after.importers(path)):
            yield f"{importer}: imports {path}, which is test code. Move that code into the source"


def _patched(tree: Tree, path: str, product: set[str]) -> set[str]:
    """The project's names that a file replaces without any test asking it to."""
    if not (module := syntax.parse(tree.data(path))):
        return set()
    origins = {local: full for local, full in syntax.imports(module, path) if local}

    def is_product(name: str) -> bool:
        parts = name.split(".")
        return any(".".join(parts[: end + 1]) in product for end in range(len(parts)))

    is_shared = posixpath.basename(path) == "conftest.py"
    return {
        target
        for node in _unasked(module, with_autouse=is_shared)
        for target in _targets(node)
        if is_product(origins.get(target.partition(".")[0], target))
    }


def _unasked(module: ast.Module, *, with_autouse: bool) -> Iterator[ast.AST]:
    """The code that runs on import, and in the module's functions that this calls."""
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


def _targets(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Subscript(owner, ast.Constant(str(name)), ast.Store()) if _is_modules(owner):
            yield name
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            yield syntax.dotted(node)
        case ast.Call(function, [first, *rest]) if syntax.dotted(function).endswith(_PATCHERS):
            words = [str(a.value) for a in [first, *rest[:1]] if isinstance(a, ast.Constant)]
            if isinstance(first, ast.Constant) or _is_modules(first):
                yield from words[:1]
            else:
                yield ".".join([syntax.dotted(first), *words])


def _is_modules(node: ast.AST) -> bool:
    return syntax.dotted(node) == "sys.modules"
