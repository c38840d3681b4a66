"""Facts about Python source, found without running it."""

import ast
import posixpath
import warnings
from collections.abc import Iterator

from bot.languages.base.trees import Tree

Function = ast.FunctionDef | ast.AsyncFunctionDef
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


def parse(source: str | bytes) -> ast.Module | None:
    """Parse Python source, or return None if it is invalid or needs a newer Python than ours."""
    try:
        module = _parse_quietly(source)
        ast.dump(module)  # reject here, once, a tree that is too deep to compare
    except _UNPARSABLE:
        return None
    return module


def nodes(source: str | bytes) -> list[ast.AST]:
    """Return every node of Python source, however deep; none if it cannot be parsed."""
    try:
        return list(ast.walk(_parse_quietly(source)))
    except _UNPARSABLE:
        return []


def _parse_quietly(source: str | bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def dotted(node: ast.AST) -> str:
    """Return "a.b.c" for that expression, or for a call or a subscript of it. Otherwise ""."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(value, attribute):
            return f"{owner}.{attribute}" if (owner := dotted(value)) else ""
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return dotted(inner)
    return ""


def imports(node: ast.AST, path: str) -> Iterator[tuple[str, str]]:
    """Yield the local name and the full dotted name of each import anywhere under `node`.

    A relative import comes out with a leading dot, and then its whole path from the root.
    """
    for each in ast.walk(node):
        match each:
            case ast.Import(aliases):
                yield from ((a.asname or a.name.partition(".")[0], a.name) for a in aliases)
            case ast.ImportFrom(module, aliases, level):
                package = ["", *path.split("/")[:-level]] if level else []
                origin = [*package, module] if module else package
                yield from ((a.asname or a.name, ".".join([*origin, a.name])) for a in aliases)
            case ast.Call(function, [ast.Constant(str(name)), *_]):
                if dotted(function).endswith(("import_module", "__import__")):
                    yield "", name


def origins(module: ast.Module, path: str) -> dict[str, str]:
    """Return the full name of what each imported name stands for."""
    found = {local: full for local, full in imports(module, path) if local}
    plain = (a for node in ast.walk(module) if isinstance(node, ast.Import) for a in node.names)
    tops = (alias.name.partition(".")[0] for alias in plain if not alias.asname)
    return found | {top: top for top in tops}  # `import a.b` binds `a`


def imported_modules(tree: Tree, path: str) -> set[str]:
    """Return the modules that a file may import: `from a import b` gives both `a.b` and `a`."""
    module = parse(tree.data(path))
    names = {name for _, name in imports(module, path)} if module else set()
    return names | {name.rpartition(".")[0] for name in names}


def module_names(tree: Tree, path: str) -> set[str]:
    """Return each name by which a file might be imported, from any folder that is no package."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    starts = (
        start
        for start in range(len(parts))
        if not start or posixpath.join(*parts[:start], "__init__.py") not in tree
    )
    return {".".join(["", *parts]), *(".".join(parts[start:]) for start in starts)}


def is_autouse(function: Function) -> bool:
    return any(
        keyword.arg == "autouse" and ast.unparse(keyword.value) != "False"
        for decorator in function.decorator_list
        if isinstance(decorator, ast.Call)
        for keyword in decorator.keywords
    )


def differs(one: bytes, other: bytes, ignoring_notes: bool) -> bool:
    """Check whether two files differ in syntax. Notes are docstrings and annotations."""
    try:
        trees = map(_parse_quietly, (one, other))
        first, second = (
            ast.dump(_strip_docs_and_types(tree) if ignoring_notes else tree) for tree in trees
        )
    except _UNPARSABLE:
        return True
    return first != second


def _strip_docs_and_types(tree: ast.Module) -> ast.Module:
    """Remove docstrings, function annotations and any final `return None` from the tree."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | Function):
            node.body = node.body[ast.get_docstring(node) is not None :]
        if isinstance(node, Function):
            node.returns = None
            if node.body and isinstance(last := node.body[-1], ast.Return):
                node.body = node.body[:-1] if ast.unparse(last) == "return None" else node.body
        if isinstance(node, ast.arg):
            node.annotation = None
    return tree
