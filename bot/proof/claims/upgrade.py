"""The claim `upgrade`: dependencies have other versions, and the source only follows them."""

import asyncio
import re
from collections.abc import Sequence

from bot.config import PATHS
from bot.domain import Check, Reason
from bot.git.edits import Edit
from bot.languages.base.results import NoResult, Results, Selection
from bot.languages.file_kinds import SHOWCASE, VENDORED_OR_FIXTURE, dependency_file, is_lock_file
from bot.languages.versions import Bump, bumps_between
from bot.proof import wording
from bot.proof.evidence import FirstPass
from bot.proof.running.trials import NamedTree, TreeTester
from bot.proof.undoing import Piece, pieces_of, undone, unneeded
from bot.text import decode
from bot.workspace import Workspace

NAME = "upgrade"
_VERSION = re.compile(r"\d+(?:\.\d+)+")
_UNNEEDED = "The upgrade does not need this edit: with it undone, base's tests still pass."


async def objection_to(workspace: Workspace, tree: str, base: Results) -> Reason | None:
    """Say why base's tests do not compare old versions with new ones, or None if they do."""
    mirror, setup = workspace.mirror, " ".join(workspace.recipe.setup)
    bumps = await bumps_between(mirror, workspace.base, tree)
    installed = await bumps_between(mirror, workspace.base, workspace.installed)
    files = sorted({bump.path for bump in bumps})
    elsewhere = [p for p in files if SHOWCASE.search(p) or VENDORED_OR_FIXTURE.search(p)]
    items: list[str] = []
    if not bumps:
        why = "No dependency that base has gets another version in a manifest or a lock file."
    elif not setup:
        why = (
            f"Nothing is installed, so the new versions were not tested. See `setup` in {PATHS[0]}."
        )
    elif elsewhere == files and not any(path in setup for path in files):
        why, items = "The tests do not use what these files install:", files
    elif items := sorted({e.name for e in bumps} - {e.name for e in installed}):
        why = "The new versions of these have not been approved, and so were not installed:"
    elif not (workspace.previous and base.having("passed")):
        why = "No test passes on base with its own versions, so there is nothing to compare with."
    else:
        return None
    return wording.reason("claim_not_met", why, items)


def old_versions_kept(bumps: Sequence[Bump], edits: Sequence[Edit]) -> Check:
    """Report the new lines of manifests that still ask for a version which is said to be gone."""
    manifests = [e for e in edits if dependency_file(e.path) and not is_lock_file(e.path)]
    added = [
        (e.path, i + 1, decode(e.new[i])) for e in manifests for hunk in e.hunks for i in hunk.new
    ]
    found: list[tuple[str, int, str]] = []
    for bump in bumps:
        name = re.compile(bump.name_pattern, re.IGNORECASE)
        for version in _VERSION.findall(bump.old)[:1]:
            pin = re.compile(rf"""(?:==|[@"'] ?v?){re.escape(version)}(?![\w.])""")
            says = f"This still asks for {bump.name} {version}, so the tests may have used that."
            found += (
                (p, n, says) for p, n, line in added if name.search(line) and pin.search(line)
            )
    return Check.of(NAME, sorted(found))


async def unneeded_edits(
    workspace: Workspace,
    trials: TreeTester,
    first: FirstPass,
    scope: Selection,
    source: Sequence[Edit],
) -> Check:
    """Report the edits to source without which base's tests pass with the new versions."""
    passing = [t.id for t in first.base.having("passed") if first.old.status(t.id) == "passed"]

    async def passes_without(*pieces: Piece) -> bool:
        tree = await undone(workspace.mirror, first.split.old_tree, pieces)
        try:
            results = await trials.run(NamedTree(tree, "from base, with edits undone"), scope)
        except NoResult:
            return False
        return all(results.status(test) == "passed" for test in passing)

    pieces = await asyncio.to_thread(pieces_of, source)
    if pieces and await passes_without(*((edit, None) for edit in source)):
        lines = {edit.path: hunk.line if hunk else 0 for edit, hunk in reversed(pieces)}
        says = "The upgrade needs no edit to this file: base's tests pass without any."
        return Check.of(NAME, ((path, line, says) for path, line in sorted(lines.items())))
    return await unneeded(NAME, pieces, passes_without, lambda _: _UNNEEDED)
