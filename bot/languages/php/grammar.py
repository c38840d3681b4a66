"""Parsing PHP with tree-sitter, and resolving the classes that it uses."""

from bot.languages.base.grammar import Dialect, FileIndex, Grammar, closest


def _resolve(importer: str, spec: str, files: FileIndex) -> list[str]:
    """Find a class's file. An autoloader maps the start of its namespace to any folder."""
    parts = spec.strip("\\").split("\\")
    for start in range(max(len(parts) - 1, 1)):
        tail = f"{'/'.join(parts[start:])}.php"
        if found := files.ending(tail):
            return closest(importer, found)
    return closest(importer, files.ending(f"src/{parts[-1]}.php"))


_DIALECT = Dialect(
    blocks="compound_statement case_statement default_statement",
    functions="function_definition method_declaration anonymous_function",
    probe='\\touch("MARK");',
    docs=rb"(?s)/\*\*.*@",
    null="null",
)
GRAMMAR = Grammar(
    parser="tree_sitter_php:language_php",
    suffixes=(".php",),
    queries=("php/php.scm",),
    dialect=_DIALECT,
    resolve=_resolve,
)
