"""What one source file defines and imports, and whether it parses, by tree-sitter."""

from bot.codemap.syntax.apart import new_fault, parse
from bot.codemap.syntax.grammars import has_grammar
from bot.codemap.syntax.imports import resolve_import
from bot.codemap.syntax.outline import Definition, Parsed

__all__ = ["Definition", "Parsed", "has_grammar", "new_fault", "parse", "resolve_import"]
