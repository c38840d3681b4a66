"""Finding the edits that a claim does not need, by undoing each in turn."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from bot.domain import Check
from bot.git import Entry, Mirror
from bot.git.edits import Edit, Hunk
from bot.languages.file_kinds import facts_of

SECONDS = 120
_COMMENT = re.compile(rb"(?m)^\s*(#|//|/\*|\*( |/|$)).*|\s+")
Piece = tuple[Edit, Hunk | None]
"""A hunk, or with None a whole file that is new, deleted or not text."""


def pieces_of(edits: Sequence[Edit]) -> list[Piece]:
    """Return the parts of some edits that can alter what code does. Blocks."""
    pieces: list[Piece] = []
    for edit in edits:
        if edit.before is None or edit.after is None or not edit.hunks:
            pieces.append((edit, None))
        else:
            pieces += ((edit, hunk) for hunk in edit.hunks if _alters_code(edit, hunk))
    return pieces


def _alters_code(edit: Edit, hunk: Hunk) -> bool:
    for suffix, differs in facts_of(edit.path).comparers.items():
        if edit.path.endswith(suffix):
            return differs.load()(edit.after or b"", edit.without(hunk), True)
    return _COMMENT.sub(b"", edit.removed(hunk)) != _COMMENT.sub(b"", edit.added(hunk))


async def undone(mirror: Mirror, tree: str, pieces: Sequence[Piece]) -> str:
    """Return `tree` without these pieces, of which each file has at most one."""
    files, entries = await mirror.files(tree), dict[str, Entry | None]()
    for edit, hunk in pieces:
        data = edit.without(hunk) if hunk else edit.before
        mode = files[edit.path].mode if edit.path in files else "100644"
        entries[edit.path] = None if data is None else Entry(mode, await mirror.store(data))
    return await mirror.with_entries(tree, entries)


async def unneeded(
    name: str, pieces: Sequence[Piece], holds_without: Callable[[Piece], Awaitable[bool]], says: str
) -> Check:
    """Return a check with a finding for each piece that the claim holds without."""
    tried, found = 0, []
    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS):
            for edit, hunk in pieces:
                if await holds_without((edit, hunk)):
                    found.append((edit.path, hunk.line if hunk else 0, says))
                tried += 1
    cut = f"only {tried} of {len(pieces)} edits could be undone in {SECONDS} s"
    return Check.of(name, found, cut if tried < len(pieces) else "")
