"""What one source file defines and imports, read with tree-sitter. Nothing here does I/O."""

from bot.codemap.syntax.grammars import has_grammar
from bot.codemap.syntax.imports import resolve_import
from bot.codemap.syntax.outline import Definition, Parsed, parse

__all__ = ["Definition", "Parsed", "has_grammar", "parse", "resolve_import"]
