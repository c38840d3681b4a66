"""Undoing each hunk of a fix in turn, to see which no test needs."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from bot.checks.scope import could_matter, only_follows_up
from bot.domain import Check, Proof
from bot.git import Entry, Mirror
from bot.git.edits import Edit, Hunk, edits_between
from bot.proof import Prover, Split

NAME = "hunks"
SECONDS = 180


async def unneeded_hunks(mirror: Mirror, prover: Prover, split: Split, proof: Proof) -> Check:
    if proof.verdict != "proved":
        return Check(name=NAME, not_run="there is no proved fix whose hunks could be reverted")
    # From the test tree, so that tests inside a source file are not taken for part of the fix.
    edits = await edits_between(mirror, split.test_tree, split.fix_tree)
    hunks = await asyncio.to_thread(_worth_trying, [e for e in edits if e.path in split.source])
    if len(hunks) == 1 and not split.build:
        return Check(name=NAME)  # the proof has shown that the tests fail without it
    before, after = await mirror.files(split.test_tree), await mirror.files(split.fix_tree)
    tried, unneeded = 0, []
    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS):
            for edit, hunk in hunks:
                undone = before.get(edit.path)
                if hunk:
                    undone = Entry(after[edit.path].mode, await mirror.store(edit.without(hunk)))
                tree = await mirror.with_entries(split.fix_tree, {edit.path: undone})
                if await prover.passes_same_tests(tree, split, [r.id for r in proof.reproducers]):
                    unneeded.append((edit.path, hunk.line if hunk else 0, _unneeded(hunk)))
                tried += 1
    cut = f"only {tried} of {len(hunks)} hunks could be tried in {SECONDS} s"
    return Check.of(NAME, unneeded, cut if tried < len(hunks) else "")


def _worth_trying(edits: Sequence[Edit]) -> list[tuple[Edit, Hunk | None]]:
    """Return the hunks worth reverting. None is a whole file that is new, deleted or not text."""
    pieces: list[tuple[Edit, Hunk | None]] = []
    for edit in edits:
        if edit.before is None or edit.after is None or not edit.hunks:
            pieces.append((edit, None))
        else:
            needed = (hunk for hunk in edit.hunks if could_matter(edit, hunk))
            pieces += ((edit, hunk) for hunk in needed if not only_follows_up(edit, hunk))
    return pieces


def _unneeded(hunk: Hunk | None) -> str:
    if not hunk:
        what = "the change to this file"
    elif len(hunk.new) > 1:
        what = f"the {len(hunk.new)} lines from here"
    else:
        what = "this line" if hunk.new else "the removal here"
    return f"No test needs {what}: with that undone, every test still passes."
