"""Parsing JavaScript and TypeScript with tree-sitter, and resolving their imports."""

import posixpath
from dataclasses import replace

from bot.languages.base.grammar import Dialect, FileIndex, Grammar, closest

_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts", ".json")


def _resolve(importer: str, spec: str, files: FileIndex) -> list[str]:
    def spellings(stem: str) -> list[str]:
        # TypeScript imports a.ts as "a.js".
        bare = posixpath.splitext(stem)[0] if stem.endswith(_SCRIPTS) else stem
        return [stem, *(base + end for base in (bare, f"{stem}/index") for end in _SCRIPTS)]

    if spec.startswith("."):
        return files.first(spellings(posixpath.join(posixpath.dirname(importer), spec)))
    if spec.startswith(("@/", "~/", "src/")):
        tails = spellings(spec.partition("/")[2])
        return closest(importer, [path for tail in tails for path in files.ending(tail)])
    return []


_DIALECT = Dialect(
    blocks="program statement_block switch_case switch_default",
    functions="function_declaration function_expression arrow_function method_definition "
    "generator_function generator_function_declaration",
    # In `eval`, so that no type checker sees it. Before Node.js 20.16, an ES module has no way
    # to write a file at once but to ask for a diagnostic report.
    probe=";eval(\"process['MARK'] = process['MARK'] || "
    "[process.getBuiltinModule || typeof require == 'function' "
    "? (process.getBuiltinModule || require)('fs').writeFileSync('MARK', '') "
    ": process.report.writeReport('MARK')]\");",
    unprobed=rb"""#!|["']|super\(|(export )?(type|interface|declare)\s|import type\b""",
    docs=rb"(?s)/\*.*[@#]|//[/#]|// *@",
    null="undefined",
)
JAVASCRIPT = Grammar(
    parser="tree_sitter_javascript:language",
    suffixes=(".js", ".jsx", ".mjs", ".cjs"),
    queries=("javascript/javascript.scm",),
    dialect=_DIALECT,
    resolve=_resolve,
    has_bare_functions=True,
)
TYPESCRIPT = replace(
    JAVASCRIPT,
    parser="tree_sitter_typescript:language_typescript",
    suffixes=(".ts", ".mts", ".cts"),
    queries=(*JAVASCRIPT.queries, "javascript/typescript.scm"),
)
TSX = replace(TYPESCRIPT, parser="tree_sitter_typescript:language_tsx", suffixes=(".tsx",))
