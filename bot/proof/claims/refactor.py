"""The claim `refactor`: base's tests pass, but for renames, and they run the changed lines."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bot.domain import Check, Reason, Weakness
from bot.git import Entry, Mirror
from bot.git.edits import Edit, Hunk, edits_between
from bot.proof import wording
from bot.proof.claims.renames import Renames, renamed, renames_in
from bot.proof.split import Split
from bot.proof.strength.reach import Reach
from bot.proof.undoing import pieces_of
from bot.redaction import Redactor
from bot.text import decode, listed

NAME = "refactor"
_COMMENT_OR_IMPORT = re.compile(rb"^(#|//|/?\*)|\b(import|from|require|__all__)\b")
_NOTE = re.compile(rb"\s*($|#|//|/?\*)")
_VALUE = re.compile(
    rb"""("[^"\n]*"|'[^'\n]*'|\b\d[\d.]*\b|\b(?i:true|false)\b|(?<= )(?:[<>]=?|[=!]=)(?= ))"""
)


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


def objection_to(reach: Reach, renames: Renames) -> Reason | None:
    """Object to the rewritten lines that base's tests do not run, if there are any.

    A line that base has too is not one of them: an error branch may be moved, though untested.
    """
    known = _lines(renamed(edit.before or b"", renames) for edit in reach.change.source.values())
    rewritten = [
        f"{place}: {decode(code)}" for place, code in _unreached(reach) if code not in known
    ]
    heading = (
        "Base's tests do not run these changed lines, so nothing shows that they behave as before. "
        "Leave them as they were, or first add tests for them in a change of their own:"
    )
    return wording.reason("claim_not_met", heading, rewritten) if rewritten else None


def doubts(reach: Reach, backwards: Reach, renames: Renames, redact: Redactor) -> Check:
    """Point out what base's tests do not vouch for. `backwards` is of the lines that base loses."""
    change = reach.change
    kept = _lines(edit.after or b"" for edit in change.source.values())
    dropped = [place for place, code in _unreached(backwards) if renamed(code, renames) not in kept]
    found = [
        *by_file(
            reach.unreached, "Base's tests do not run these lines, which are moved or touched"
        ),
        *by_file(
            dict.fromkeys(dropped),
            "The change removes these lines of base, which its tests do not run",
        ),
        *(
            each
            for piece in pieces_of(change.source.values())
            for each in _new_values(*piece, redact)
        ),
    ]
    is_data = (e.after is not None and p not in change.code for p, e in change.source.items())
    detail = f"It is not known whether the tests run the change: {reach.unknown}."
    is_weak = reach.unknown and (any(is_data) or not reach.reached)
    weaknesses = (Weakness(code="not_traced", detail=detail),) if is_weak else ()
    return Check.of(NAME, found, reach.unknown).model_copy(update={"weaknesses": weaknesses})


def by_file(places: Iterable[str], says: str) -> Iterator[tuple[str, int, str]]:
    """Yield one finding for each file among places that are given as `path:line`."""
    lines = defaultdict[str, list[str]](list)
    for path, _, number in (place.rpartition(":") for place in places):
        lines[path].append(number)
    return ((path, int(own[0]), f"{says}: {listed(own, 20)}.") for path, own in lines.items())


def _new_values(edit: Edit, hunk: Hunk | None, redact: Redactor) -> Iterator[tuple[str, int, str]]:
    """Yield the lines in which only a number, string or comparison is different."""
    for old, new in zip(hunk.old, hunk.new, strict=False) if hunk else ():
        before, after = (_VALUE.split(line.strip()) for line in (edit.old[old], edit.new[new]))
        if before[::2] == after[::2] and not _COMMENT_OR_IMPORT.search(before[0]):
            pairs = zip(before[1::2], after[1::2], strict=True)
            if differing := [pair for pair in pairs if len({e.strip(b"'\"") for e in pair}) > 1]:
                was, now = (redact(decode(each)) for each in differing[0])
                yield edit.path, new + 1, f"{was} becomes {now}, which no test notices."


def _unreached(reach: Reach) -> Iterator[tuple[str, bytes]]:
    """Yield each line of the statements that did not run, with the statement's `path:line`."""
    missed = set(reach.unreached)
    for path, site in reach.change.places:
        if (place := f"{path}:{site.line}") in missed and not site.is_removal:
            lines = reach.change.source[path].new[site.line - 1 : site.last_line]
            yield from ((place, line.strip()) for line in lines if not _NOTE.match(line))


def _lines(files: Iterable[bytes]) -> set[bytes]:
    return {line.strip() for data in files for line in data.splitlines()}
