"""Following `mod` from file to file, as the compiler does."""

import posixpath
import re
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass

from bot.languages.base.paths import join
from bot.languages.base.trees import Tree
from bot.languages.rust.syntax import Item, ItemScope, parse

_DECLARES = re.compile(rb"\bmod\s+[\w#]+\s*;")


@dataclass(frozen=True)
class DeclaredModule:
    """A `mod name;` declaration and the file that it refers to."""

    item: Item
    file: str
    is_test: bool


def declared(path: str, data: bytes, files: Container[str]) -> Iterator[DeclaredModule]:
    """Yield the modules that a file declares with `mod name;`."""
    if not _DECLARES.search(data):
        return
    scope = parse(data)
    waiting = [(scope, "", scope.is_test)]
    while waiting:
        scope, inner, is_test = waiting.pop()
        for item in (item for item in scope.items if item.module):
            if item.inside:
                waiting.append((item.inside, join(inner, item.module), is_test or item.is_test))
            elif file := _file_of(item, path, inner, files):
                yield DeclaredModule(item, file, is_test or item.is_test)


def _file_of(item: Item, parent: str, inner: str, files: Container[str]) -> str | None:
    """Find a module's file. The parent's own folder counts too, as any file may be a crate root.

    A `mod.rs` looks in its own folder as well.
    """
    folders = (parent.removesuffix(".rs"), posixpath.dirname(parent))
    names = [f"{item.module}.rs", f"{item.module}/mod.rs"]
    if item.path:
        folders, names = folders if inner else (folders[1], folders[1]), [item.path]
    candidates = (join(folder, inner, name) for folder in folders for name in names)
    return next((each for each in candidates if each in files and each != parent), None)


def only_for_tests(tree: Tree, is_known: Callable[[str], bool]) -> set[str]:
    """Return the Rust files compiled only for tests. `is_known` recognises some by their path."""
    files = [path for path in tree.entries if path.endswith(".rs")]
    parents: dict[str, list[tuple[str, bool]]] = {}
    for path in files:
        for each in declared(path, tree.data(path), tree.entries):
            parents.setdefault(each.file, []).append((path, each.is_test))
    marked = {p for p in files if b"#![cfg(" in tree.data(p) and parse(tree.data(p)).is_test}
    shipped = {path for path in files if path not in parents and not is_known(path)} - marked
    while more := {
        path
        for path, those in parents.items()
        if path not in shipped
        and path not in marked
        and any(parent in shipped and not is_test for parent, is_test in those)
    }:
        shipped |= more
    return set(files) - shipped


def locate(root: str, name: str, sources: Mapping[str, bytes]) -> tuple[str, bool]:
    """Return a test's file, and whether the test is in code that the split treats as test code."""
    *modules, function = (part.removeprefix("r#") for part in name.split("::"))
    file, inner = root, ""
    scope: ItemScope = parse(sources.get(root, b""))
    is_test = scope.is_test
    for module in modules:
        if not (item := next((each for each in scope.items if each.module == module), None)):
            function = module  # a macro made the rest, as rstest does for a function's cases
            break
        is_test |= item.is_test
        if item.inside:
            scope, inner = item.inside, join(inner, module)
        elif child := _file_of(item, file, inner, sources):
            file, inner, scope = child, "", parse(sources[child])
            is_test |= scope.is_test
        else:
            return file, is_test
    if is_test:
        return file, True
    data, declaration = sources.get(file, b""), re.compile(rf"\bfn (r#)?{re.escape(function)}\b")
    texts = (data[each.lead : each.end] for each in scope.items if each.is_test)
    return file, any(declaration.search(text.decode(errors="replace")) for text in texts)
