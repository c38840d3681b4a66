"""Parsing Java with tree-sitter, and resolving its imports."""

from bot.languages.base.grammar import Dialect, FileIndex, Grammar, closest


def _resolve(importer: str, spec: str, files: FileIndex) -> list[str]:
    parts = spec.split(".")
    for count in range(len(parts), 1, -1):  # what follows a class is nested in it, or a member
        if found := files.ending("/".join(parts[:count]) + ".java"):
            return closest(importer, found)
    package = "/" + "/".join(parts)
    folders = [folder for folder in files.by_folder if f"/{folder}".endswith(package)]
    return [path for folder in folders for path in files.inside(folder, ".java")]


_DIALECT = Dialect(
    blocks="block constructor_body switch_block_statement_group",
    functions="method_declaration constructor_declaration lambda_expression",
    probe='new java.io.File("MARK").mkdir();',
    unprobed=rb"(super|this)\s*\(|(case|default)\b",
)
GRAMMAR = Grammar(
    parser="tree_sitter_java:language",
    suffixes=(".java",),
    queries=("java/java.scm",),
    dialect=_DIALECT,
    resolve=_resolve,
    has_bare_functions=True,
)
