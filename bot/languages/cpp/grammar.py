"""Parsing C and C++ with tree-sitter, and resolving their includes."""

import posixpath
from dataclasses import replace

from bot.languages.base.grammar import FileIndex, Grammar, closest


def _resolve(importer: str, spec: str, files: FileIndex) -> list[str]:
    beside = files.first([posixpath.join(posixpath.dirname(importer), spec)])
    return beside or closest(importer, files.ending(spec))


C = Grammar(
    parser="tree_sitter_c:language",
    suffixes=(".c", ".h"),
    queries=("cpp/c.scm",),
    resolve=_resolve,
    has_bare_functions=True,
)
CPP = replace(
    C,
    parser="tree_sitter_cpp:language",
    suffixes=(".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".h++", ".ipp", ".tpp"),
    queries=(*C.queries, "cpp/cpp.scm"),
    claims=((".h", rb"(?m)^[ \t]*(?:template ?<|(?:namespace|class) \w+\s*[{:;])|\bstd::"),),
)
