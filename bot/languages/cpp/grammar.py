"""Parsing C and C++ with tree-sitter, and resolving their includes."""

import posixpath
from dataclasses import replace

from bot.languages.base.grammar import Dialect, FileIndex, Grammar, closest


def _resolve(importer: str, spec: str, files: FileIndex) -> list[str]:
    beside = files.first([posixpath.join(posixpath.dirname(importer), spec)])
    return beside or closest(importer, files.ending(spec))


_DIALECT = Dialect(
    blocks="compound_statement case_statement",
    functions="function_definition lambda_expression",
    probe='reprobot_mkdir("MARK", 0700);',
    # Under a name of its own, so that it needs no header and clashes with none.
    probe_import=(
        rb"\A(\xef\xbb\xbf)?",
        b"#ifndef REPROBOT_MKDIR\n#define REPROBOT_MKDIR\n"
        b'extern int reprobot_mkdir(const char *, unsigned) __asm__("mkdir");\n#endif\n',
    ),
    unprobed=rb"#|(case|default)\b",
    uncallable=rb"[^{]*\bconst(expr|eval)\b",
    always="(CODE) || 1",
    never="(CODE) && 0",
)
C = Grammar(
    parser="tree_sitter_c:language",
    suffixes=(".c", ".h"),
    queries=("cpp/c.scm",),
    dialect=_DIALECT,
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
