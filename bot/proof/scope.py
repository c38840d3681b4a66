"""Choosing a subset of the tests to run. Pure."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bot.languages.base.paths import folders_of
from bot.languages.base.results import EVERYTHING, Selection

_NOISE = frozenset({"test", "tests", "spec", "specs", "src", "lib", "index", "init", "main"})


@dataclass(frozen=True)
class Scope:
    selection: Selection = EVERYTHING
    extent: str = ""
    """A sentence for the reviewer on which tests ran. Empty if all did."""


def affected_packages(
    changed: Collection[str], packages: Mapping[str, Sequence[str]], suites: Collection[str]
) -> Scope:
    """Select the suites of the changed packages and of all their transitive dependents."""
    owners = {next((f for f in reversed(folders_of(p)) if f in packages), None) for p in changed}
    if not owners or None in owners or not set(suites) <= packages.keys():
        return Scope()  # a file outside every package, or a suite at the root, can concern any
    affected = {owner for owner in owners if owner}
    while more := {name for name, needs in packages.items() if affected & {*needs}} - affected:
        affected |= more
    chosen = affected.intersection(suites)
    if not chosen or chosen == set(suites):
        return Scope()
    extent = (
        f"The tests of {len(chosen)} of {len(set(suites))} packages were run: those that changed, "
        "and those that declare a dependency on them."
    )
    return Scope(Selection(frozenset(chosen)), extent)


def nearest_tests(changed: Collection[str], modules: Collection[str], most: int) -> Scope:
    """Select the changed test files, and up to `most` others with the most similar paths."""
    words = {word for path in changed for word in _words(posixpath.basename(path))}
    around = {word for path in changed for word in _words(path)}
    folders = {posixpath.dirname(path) for path in changed}

    def distance(module: str) -> tuple[int, int, bool, str]:
        named_alike = len(words & _words(posixpath.basename(module)))
        elsewhere = posixpath.dirname(module) not in folders
        return -named_alike, -len(around & _words(module)), elsewhere, module

    others = sorted(set(modules) - set(changed), key=distance)[:most]
    chosen = {*others, *(path for path in changed if path in modules)}
    extent = (
        f"The whole suite is too slow for its time limit, so only the {len(chosen)} of "
        f"{len(set(modules))} files of tests nearest the change were run."
    )
    return Scope(Selection(frozenset(chosen)), extent)


def _words(path: str) -> set[str]:
    stem = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", posixpath.splitext(path)[0])
    return set(re.findall(r"[a-z0-9]+", stem.lower())) - _NOISE
