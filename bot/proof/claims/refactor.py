"""The claim `refactor`: base's tests pass, but for renames, and they run the changed lines."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.domain import Check, Weakness
from bot.git import Entry, Mirror
from bot.git.edits import Edit, edits_between
from bot.proof import wording
from bot.proof.claims.renames import Renames, renamed, renames_in
from bot.proof.split import Split
from bot.proof.verdict import Shown
from bot.text import decode

NAME = "refactor"


async def following_renames(mirror: Mirror, base: str, split: Split) -> tuple[Split, Renames]:
    """Give base's tests the change's new names, and the change's tests base's old ones."""
    edits = await edits_between(mirror, base, split.fix_tree)
    renames = await asyncio.to_thread(renames_in, edits, split.source) if split.tests else {}
    if not renames:
        return split, renames

    async def rewritten(tree: str, other: str, names: Renames) -> str:
        files, entries = await mirror.files(tree), dict[str, Entry | None]()
        for edit in await edits_between(mirror, other, tree):
            if edit.after is not None and edit.is_text:
                # A name that the other side's file still has means something else there.
                kept = edit.before or b""
                own = {k: v for k, v in names.items() if renamed(kept, {k: v}) == kept}
                sha = await mirror.store(renamed(edit.after, own))
                entries[edit.path] = Entry(files[edit.path].mode, sha)
        return await mirror.with_entries(tree, entries)

    back = {new: old for old, new in renames.items()}
    old_tree = await rewritten(split.old_tree, split.fix_tree, renames)
    test_tree = await rewritten(split.test_tree, base, back)
    return replace(split, old_tree=old_tree, test_tree=test_tree), renames


def shown_by(
    unreached: Sequence[str], unknown: str, source: Sequence[Edit], renames: Renames
) -> Shown:
    """Judge the claim by the changed lines, as `path:line`, that base's tests do not run. Pure.

    Such a line is only pointed out if base has the same one, as when an error branch has moved.
    """
    new = {edit.path: edit.new for edit in source}
    removed = (renamed(edit.removed(hunk), renames) for edit in source for hunk in edit.hunks)
    known = {line.strip() for text in removed for line in text.splitlines()}
    rewritten, moved = [], []
    for place in unreached:
        path, _, number = place.rpartition(":")
        code = b"".join(new.get(path, [])[int(number) - 1 : int(number)]).strip()
        if code in known:
            moved.append(place)
        else:
            rewritten.append(f"{place}: {decode(code)}")
    heading = (
        "Base's tests do not run these changed lines, so nothing shows that they behave as before. "
        "Leave them as they were, or add tests for them in a change of their own first:"
    )
    reasons = (wording.reason("claim_not_met", heading, rewritten),) if rewritten else ()
    check = unreached_lines(NAME, moved, "moved or renamed", unknown)
    if unknown:
        detail = f"It is not known whether the tests run the changed lines. {unknown}"
        weakness = Weakness(code="not_traced", detail=detail)
        check = check.model_copy(update={"weaknesses": (weakness,)})
    return Shown(reasons, checks=(check,))


def unreached_lines(name: str, places: Iterable[str], kind: str, unknown: str = "") -> Check:
    """Return a check with one finding for each file that has lines which no test runs."""
    lines = defaultdict[str, list[str]](list)
    for path, _, number in (place.rpartition(":") for place in places):
        lines[path].append(number)
    found = (
        (path, int(own[0]), f"Base's tests do not run these {kind} lines: {', '.join(own[:20])}.")
        for path, own in lines.items()
    )
    return Check.of(name, found, unknown)
