"""Parsing Rust with tree-sitter, and resolving its imports."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from bot.languages.base.grammar import Dialect, FileIndex, Grammar, closest, node_text

if TYPE_CHECKING:
    from tree_sitter import Node


def _resolve(importer: str, spec: str, files: FileIndex) -> list[str]:
    folder, name = posixpath.split(importer)
    is_crate = posixpath.basename(folder) in ("tests", "bin")
    heads_folder = is_crate or name in ("lib.rs", "main.rs", "mod.rs")
    here = folder if heads_folder else importer.removesuffix(".rs")
    first, *parts = spec.split("::")
    crates = files.by_name.get("lib.rs", []) + files.by_name.get("main.rs", [])
    if first == "crate":
        inside = [path for path in crates if importer.startswith(posixpath.dirname(path))]
        return _module(posixpath.dirname("".join(closest(importer, inside))), parts, files)
    if first == "super":
        while parts[:1] == ["super"]:
            here, parts = posixpath.dirname(here), parts[1:]
        return _module(posixpath.dirname(here), parts, files)
    if first == "self":
        return _module(here, parts, files)
    if own := files.first([f"{here}/{first}.rs", f"{here}/{first}/mod.rs"]):
        return _module(f"{here}/{first}", parts, files) or own
    spelt = (first, first.replace("_", "-"))
    libraries = [path for crate in spelt for path in files.ending(f"{crate}/src/lib.rs")]
    return _module(posixpath.dirname(libraries[0]), parts, files) if libraries else []


def _module(folder: str, parts: list[str], files: FileIndex) -> list[str]:
    """Return the file of the innermost Rust module on the path that has one."""
    stems = [posixpath.join(folder or ".", *parts[:count]) for count in range(len(parts), -1, -1)]
    endings = (".rs", "/mod.rs", "/lib.rs", "/main.rs")
    return files.first(stem + end for stem in stems for end in endings)


def _imports(match: Mapping[str, "Node"]) -> Iterator[str]:
    if "mod" in match:
        yield f"self::{node_text(match['import'])}"
    else:
        yield from _expand_use(match["import"])


def _expand_use(root: "Node") -> Iterator[str]:
    """Expand a Rust `use` tree: `a::{b, c::d}` yields `a::b` and `a::c::d`."""
    pending = [("", root)]
    while pending:
        prefix, node = pending.pop()
        path = node.child_by_field_name("path")
        if node.type == "scoped_use_list":
            pending.append((f"{prefix}{node_text(path)}::" if path else prefix, node.children[-1]))
        elif node.type == "use_list":
            pending += [(prefix, each) for each in node.named_children[::-1] if not each.is_extra]
        else:
            used = prefix + node_text(path if path and node.type == "use_as_clause" else node)
            yield used.removesuffix("::self").removesuffix("::*")


_DIALECT = Dialect(
    blocks="block",
    functions="function_item closure_expression",
    probe='{ extern crate std as reprobot; let _ = reprobot::fs::create_dir("MARK"); };',
    unprobed=rb"#!?\[",
    uncallable=rb"(pub\S* )?const\b",
    docs=rb"//[/!]|/\*[*!]",
)
GRAMMAR = Grammar(
    parser="tree_sitter_rust:language",
    suffixes=(".rs",),
    queries=("rust/rust.scm",),
    dialect=_DIALECT,
    resolve=_resolve,
    imports=_imports,
    imports_unnamed=True,
)
