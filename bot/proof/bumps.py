"""Telling a test of what a new version fixes from one that only notices the version."""

import asyncio
import posixpath
import re
from collections.abc import Iterable, Sequence

from bot.domain import Reproducer
from bot.languages.base.results import Selection
from bot.languages.base.trees import Tree
from bot.languages.file_kinds import dependency_file, looks_like_a_test
from bot.languages.syntax import parse
from bot.languages.versions import Bump, bumps_between
from bot.proof.rewrites import code_of, edit_to
from bot.proof.running.trials import NamedTree, TreeTester
from bot.proof.split import Split
from bot.workspace import Workspace

_ABSENT = re.compile(
    r"No module named|PackageNotFound|Cannot find (module|package)|MODULE_NOT_FOUND"
    r"|is not installed"
)
_READS_A_VERSION = re.compile(
    r"__version|\bVERSION\b|\.[vV]ersion(_info)?\b|\bversion\(|importlib.metadata|pkg_resources"
    r"|ReadBuildInfo|CARGO_PKG_VERSION"
)
_NUMBERS = re.compile(r"\d+(?:\.\d+)+")
_WORD = re.compile(r"[A-Za-z_]\w*")
_FILE = re.compile(r"[\w.-]+\.\w+")


async def doubts_about(
    red: Sequence[Reproducer], split: Split, workspace: Workspace, trials: TreeTester, product: Tree
) -> dict[str, str]:
    """Return the red tests that only notice another version, each with the reason."""
    mirror, doubts = workspace.mirror, dict[str, str]()
    has_two_sides = workspace.previous and red
    bumps = await bumps_between(mirror, workspace.base, split.fix_tree) if has_two_sides else ()
    for test in red if bumps else ():
        edit = await edit_to(test.id.partition("::")[0], workspace, split.fix_tree)
        code = await asyncio.to_thread(code_of, test.id, edit)
        if why := await asyncio.to_thread(doubt_about, test, code, bumps, product):
            doubts[test.id] = why
    if not (doubts and split.source):
        return doubts
    # A test that still fails with the new versions does need the change to the source.
    files = await mirror.files(split.fix_tree)
    tree = await mirror.with_entries(
        split.test_tree, {path: files.get(path) for path in split.build}
    )
    results = await trials.run(
        NamedTree(tree, "with only the new versions"), Selection(frozenset(doubts))
    )
    return {test: why for test, why in doubts.items() if results.status(test) == "passed"}


def doubt_about(test: Reproducer, code: str, bumps: Sequence[Bump], product: Tree) -> str:
    """Return why a test's failure with the old versions is not the product's, or "" if it is.

    `code` is the test's own, and `product` is base with the content of its code. Blocks.
    """
    if test.by_load_error or _ABSENT.search(test.failure):
        return "it fails with the old versions only because a package or a name is missing"
    numbers = {n for bump in bumps for n in _NUMBERS.findall(f"{bump.old} {bump.new}") if n[3:]}
    names_a_manifest = any(map(dependency_file, _FILE.findall(code)))
    if _READS_A_VERSION.search(code) or names_a_manifest or numbers & {*_NUMBERS.findall(code)}:
        return "it checks which version is installed, and not what the product does"
    words = set(_WORD.findall(code))
    packages = {posixpath.basename(bump.name).replace("-", "_") for bump in bumps}
    named = {word for word in words if word.lower() in packages}
    if named and named.issuperset(_names_in(product, code)):
        return "it tests the dependency itself, and names nothing of the product's"
    return ""


def _names_in(product: Tree, code: str) -> Iterable[str]:
    """Yield the names of the product's folders, modules and definitions that `code` may use."""
    own = re.compile(r"(?<![\w.:])[A-Za-z_]\w*|(?<=\)\.)\w+")  # not `package.name`
    words = set(own.findall(code))
    for path in product.entries:
        if (data := product.data(path)) and not (looks_like_a_test(path) or dependency_file(path)):
            yield from words.intersection(posixpath.splitext(path)[0].split("/"))
            if any(word.encode() in data for word in words):
                defined = (each.name for each in parse(path, data).definitions if not each.local)
                yield from words.intersection(defined)
