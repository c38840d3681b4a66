"""Finding the edits that a change does not need, by undoing each in turn."""

import asyncio
import posixpath
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress

from bot.domain import Check
from bot.git import Entry, Mirror
from bot.git.edits import Edit, Hunk
from bot.languages.file_kinds import facts_of

SECONDS = 120
_COMMENT = re.compile(rb"(?m)^\s*(#|//|/\*|\*( |/|$)).*|\s+")
Piece = tuple[Edit, Hunk | None]
"""A hunk, or with None a whole file that is new, deleted or not text."""


def differs_in_syntax(edit: Edit, hunk: Hunk, *, ignoring_notes: bool) -> bool | None:
    """Check whether a hunk changes the file's syntax tree; None if its language cannot tell."""
    compare = facts_of(edit.path).comparers.get(posixpath.splitext(edit.path)[1])
    return (
        compare.load()(edit.after or b"", edit.without(hunk), ignoring_notes) if compare else None
    )


def _alters_code(edit: Edit, hunk: Hunk) -> bool:
    if (differs := differs_in_syntax(edit, hunk, ignoring_notes=True)) is not None:
        return differs
    return _COMMENT.sub(b"", edit.removed(hunk)) != _COMMENT.sub(b"", edit.added(hunk))


def pieces_of(
    edits: Iterable[Edit], matters: Callable[[Edit, Hunk], bool] = _alters_code
) -> list[Piece]:
    """Return the pieces of edits that matter: by default, those that alter code. Blocks."""
    pieces: list[Piece] = []
    for edit in edits:
        if edit.before is None or edit.after is None or not edit.hunks:
            pieces.append((edit, None))
        else:
            pieces += ((edit, hunk) for hunk in edit.hunks if matters(edit, hunk))
    return pieces


async def undone(mirror: Mirror, tree: str, pieces: Sequence[Piece]) -> str:
    """Return `tree` without these pieces, of which each file has at most one."""
    files, entries = await mirror.files(tree), dict[str, Entry | None]()
    for edit, hunk in pieces:
        data = edit.without(hunk) if hunk else edit.before
        mode = files[edit.path].mode if edit.path in files else "100644"
        entries[edit.path] = None if data is None else Entry(mode, await mirror.store(data))
    return await mirror.with_entries(tree, entries)


async def unneeded(
    name: str,
    pieces: Sequence[Piece],
    holds_without: Callable[[Piece], Awaitable[bool]],
    says: Callable[[Piece], str],
    seconds: float = SECONDS,
) -> Check:
    """Return a check with a finding for each piece that the change holds without."""
    tried, found = 0, []
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for piece in pieces:
                if await holds_without(piece):
                    found.append((*place_of(piece), says(piece)))
                tried += 1
    cut = f"only {tried} of {len(pieces)} hunks could be undone in time"
    return Check.of(name, found, cut if tried < len(pieces) else "")


def place_of(piece: Piece) -> tuple[str, int]:
    edit, hunk = piece
    return edit.path, hunk.line if hunk else 0
