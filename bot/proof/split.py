"""Dividing a change into tests, source, build files and docs."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.proof.paths import folders_of
from bot.proof.runners import Kind, Runner
from bot.proof.trees import Diff, Tree
from bot.workspace import Entry, Mirror

_PRECEDENCE: Sequence[Kind] = ("module", "support", "source", "build")
_PROSE = {".md", ".markdown", ".rst", ".adoc"}
_BESIDE_PROSE = {".txt", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".pdf"}
_DOC_FOLDERS = re.compile(r"docs?|documentation|man|(changelog|changes|news)(\.d|fragments)?", re.I)
_NOTICES = re.compile(
    r"(readme|change(s|log)|history|news|authors|contribut(ing|ors)|licen[cs]e|copying|notice)"
    r"(\.(md|markdown|rst|adoc|txt))?",
    re.I,
)


@dataclass(frozen=True)
class Split:
    test_tree: str
    """Base with the changes to tests."""
    fix_tree: str
    old_tree: str
    """The fix with base's tests. It is the fix itself if all that changed is new test files."""
    tests: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    docs: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    """Those of `tests` that hold tests after the change, unlike fixtures, data and deletions."""

    @property
    def changes_product(self) -> bool:
        return bool(self.source or self.build)


def classify(diff: Diff, runners: Sequence[Runner]) -> dict[str, Kind]:
    """Each changed path's kind. Whatever is not known to be anything else is source."""
    opinions = [runner.classify(diff) for runner in runners]
    kinds: dict[str, Kind] = {}
    for path in diff.paths:
        said = {opinion[path] for opinion in opinions if path in opinion}
        kind = next((kind for kind in _PRECEDENCE if kind in said), None)
        if kind in (None, "source") and _is_doc(diff, path, is_claimed=kind is not None):
            kind = "docs"
        kinds[path] = kind or "source"
    return kinds


def _is_doc(diff: Diff, path: str, *, is_claimed: bool) -> bool:
    entries = (tree.entries[path] for tree in (diff.base, diff.fix) if path in tree)
    if any(entry.mode != "100644" for entry in entries):
        return False
    if _NOTICES.fullmatch(posixpath.basename(path)):
        return True
    if is_claimed:
        return False
    suffix = posixpath.splitext(path)[1].lower()
    if any(_DOC_FOLDERS.fullmatch(posixpath.basename(folder)) for folder in folders_of(path)):
        return suffix in _PROSE | _BESIDE_PROSE
    # Elsewhere, Markdown is as likely to be a template or a prompt.
    return suffix in _PROSE and posixpath.dirname(path) in ("", ".github")


async def build_trees(
    mirror: Mirror,
    base: str,
    fix: str,
    diff: Diff,
    kinds: Mapping[str, Kind],
    runners: Sequence[Runner],
) -> Split:
    def having(*wanted: Kind) -> tuple[str, ...]:
        return tuple(path for path, kind in kinds.items() if kind in wanted)

    tests = having("module", "support")
    forward = {path: diff.fix.entries.get(path) for path in tests}
    for path in having("source", "build"):
        if graft := await _graft(mirror, runners, path, diff.base, diff.fix):
            forward[path] = graft
    test_tree = await mirror.with_entries(base, forward)
    if test_tree == fix:
        old_tree = base
    elif all(kinds[path] == "module" and _is_inert(diff, path, runners) for path in tests):
        old_tree = fix
    else:
        old_tree = await mirror.with_entries(fix, {p: diff.base.entries.get(p) for p in tests})
    return Split(
        test_tree=test_tree,
        fix_tree=fix,
        old_tree=old_tree,
        tests=tests,
        source=having("source"),
        build=having("build"),
        docs=having("docs"),
        modules=tuple(path for path in having("module") if path in diff.fix),
    )


def _is_inert(diff: Diff, path: str, runners: Sequence[Runner]) -> bool:
    """Whether base's tests would do the same with this file as without it."""
    return path not in diff.base and not any(r.may_leak(diff.fix.data(path)) for r in runners)


async def _graft(
    mirror: Mirror, runners: Sequence[Runner], path: str, base: Tree, fix: Tree
) -> Entry | None:
    for runner in runners:
        if path in fix and (data := runner.graft(path, base.data(path), fix.data(path))):
            return Entry(fix.entries[path].mode, await mirror.store(data))
    return None
