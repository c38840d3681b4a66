"""Parsing Go with tree-sitter, and resolving its imports."""

from bot.languages.base.grammar import Dialect, FileIndex, Grammar


def _resolve(importer: str, spec: str, files: FileIndex) -> list[str]:
    parts = spec.split("/")
    modules = [path.removesuffix("go.mod") for path in files.by_name.get("go.mod", [])]
    roots = ["", *(root for root in modules if importer.startswith(root))]
    for start in range(1, len(parts)):
        for root in roots:
            if found := files.inside(root + "/".join(parts[start:]), ".go"):
                return [path for path in found if not path.endswith("_test.go")]
    return []


_DIALECT = Dialect(
    blocks="statement_list",
    functions="function_declaration method_declaration func_literal",
    probe='reprobotOS.Mkdir("MARK", 0700);',
    probe_import=(rb"(?m)^package \w+", b'; import reprobotOS "os"'),
    docs=rb"//(go:|export | \+build)|(?s:.*#(include|cgo))",
)
GRAMMAR = Grammar(
    parser="tree_sitter_go:language",
    suffixes=(".go",),
    queries=("go/go.scm",),
    dialect=_DIALECT,
    resolve=_resolve,
    imports_folders=True,
)
