"""What one source file defines and imports, and whether it parses, by tree-sitter."""

from bot.languages.syntax.grammars import grammar_of, resolve_import
from bot.languages.syntax.outline import Definition, Parsed
from bot.languages.syntax.parser_process import new_fault, parse

__all__ = ["Definition", "Parsed", "grammar_of", "new_fault", "parse", "resolve_import"]
