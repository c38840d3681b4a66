"""What a change does to the code of one file, by syntax, in any language that has a grammar.

The grammars name most nodes alike. A `Dialect` gives what differs.
"""

from dataclasses import dataclass, replace

from bot.languages import syntax
from bot.languages.changed.branches import Branch, branches_in, literals_in
from bot.languages.changed.mutations import Mutation, mutations_of
from bot.languages.changed.sites import Site, sites_of
from bot.languages.changed.tokens import TokenDiff


@dataclass(frozen=True)
class ChangedCode:
    sites: tuple[Site, ...]
    """The changed statements. With none and no declarations, only comments or layout changed."""
    has_declarations: bool
    """Whether something changed that no statement stands for, such as a type, or only spacing."""
    has_docs: bool
    """Whether a docstring changed, or a comment that a program may read."""
    mutations: tuple[Mutation, ...]
    branches: tuple[Branch, ...]
    new_words: frozenset[str]
    """The tokens that the file did not have before."""


def changed_code(path: str, before: bytes, after: bytes) -> ChangedCode | None:
    """Describe a change to a file, or return None if it cannot be parsed. Blocks."""
    return syntax.run_if_parsable(_changed_code, path, before, after)


def changed_literals(path: str, before: bytes, after: bytes) -> frozenset[str]:
    """Return the strings and numbers on a file's changed lines. Blocks."""
    return syntax.run_if_parsable(_changed_literals, path, before, after) or frozenset()


def _changed_code(path: str, before: bytes, after: bytes) -> ChangedCode | None:
    if not (diff := TokenDiff.of(path, before, after)):
        return None
    sites, has_declarations = sites_of(diff)
    return ChangedCode(
        sites=sites,
        has_declarations=has_declarations,
        has_docs=diff.has_changed_docs,
        mutations=tuple(mutations_of(diff)),
        branches=tuple(branches_in(diff)),
        new_words=diff.new_words,
    )


def _changed_literals(path: str, before: bytes, after: bytes) -> frozenset[str]:
    if not (diff := TokenDiff.of(path, before, after)):
        return frozenset()
    lines = replace(diff, by_whole_lines=True)
    return frozenset(value for node, value in literals_in(diff.root) if lines.is_changed(node))
