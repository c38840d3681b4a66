"""Parsing Ruby with tree-sitter, and resolving what it requires."""

import posixpath
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from bot.languages.base.grammar import Dialect, FileIndex, Grammar, closest, node_text

if TYPE_CHECKING:
    from tree_sitter import Node


def _imports(match: Mapping[str, "Node"]) -> Iterable[str]:
    is_relative = node_text(match["_call"]) == "require_relative"
    return [f"{'./' * is_relative}{node_text(match['import'])}"]


def _resolve(importer: str, spec: str, files: FileIndex) -> list[str]:
    path = f"{spec.removesuffix('.rb')}.rb"
    if spec.startswith("."):
        return files.first([posixpath.join(posixpath.dirname(importer), path), path])
    # Only from the usual load path, or `require "json"` would find lib/shop/json.rb.
    found = [each for top in ("lib", "test", "spec") for each in files.ending(f"{top}/{path}")]
    return closest(importer, found)


_DIALECT = Dialect(
    blocks="program body_statement block_body then else do begin ensure",
    functions="method singleton_method",
    probe='::File.write("MARK", "");',
    unprobed=rb"(rescue|else|ensure)\b|__END__",
    docs=rb"#!|#.*(coding|frozen_string_literal):",
    null="nil",
    no_statement="nil",
)
GRAMMAR = Grammar(
    parser="tree_sitter_ruby:language",
    suffixes=(".rb", ".rake"),
    queries=("ruby/ruby.scm",),
    dialect=_DIALECT,
    resolve=_resolve,
    imports=_imports,
)
