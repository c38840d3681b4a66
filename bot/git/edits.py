"""A change as files and hunks, held in memory."""

import difflib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.git.mirror import Mirror

LARGEST_TEXT = 1_000_000


@dataclass(frozen=True)
class Hunk:
    """A changed region of a file, as ranges of line indexes before and after."""

    old: range
    new: range

    @property
    def line(self) -> int:
        """The line number in the new file at which to report this hunk."""
        return self.new.start + 1 if self.new else max(self.new.start, 1)


@dataclass(frozen=True)
class Edit:
    """One changed file's contents. A side is None if the file is absent or not regular there."""

    path: str
    before: bytes | None
    after: bytes | None

    @property
    def is_text(self) -> bool:
        sides = (self.before or b"", self.after or b"")
        return all(len(side) <= LARGEST_TEXT and b"\0" not in side for side in sides)

    @cached_property
    def old(self) -> list[bytes]:
        return io.BytesIO(self.before or b"").readlines()

    @cached_property
    def new(self) -> list[bytes]:
        return io.BytesIO(self.after or b"").readlines()

    @cached_property
    def hunks(self) -> list[Hunk]:
        return hunks_between(self.old, self.new) if self.is_text else []

    def removed(self, hunk: Hunk) -> bytes:
        return b"".join(self.old[hunk.old.start : hunk.old.stop])

    def added(self, hunk: Hunk) -> bytes:
        return b"".join(self.new[hunk.new.start : hunk.new.stop])

    def without(self, hunk: Hunk) -> bytes:
        """Return the new contents with this hunk reverted."""
        head, tail = self.new[: hunk.new.start], self.new[hunk.new.stop :]
        return b"".join([*head, self.removed(hunk), *tail])


def hunks_between(old: Sequence[bytes], new: Sequence[bytes]) -> list[Hunk]:
    """Diff two lists of lines. Hunks with only blank lines between them are merged."""
    hunks: list[Hunk] = []
    for tag, a, a_end, b, b_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            continue
        if hunks and not b"".join(new[hunks[-1].new.stop : b]).strip():
            last = hunks.pop()
            a, b = last.old.start, last.new.start
        hunks.append(Hunk(range(a, a_end), range(b, b_end)))
    return hunks


async def edits_between(mirror: Mirror, old: str, new: str) -> list[Edit]:
    changes = await mirror.changes(old, new)
    sides = [[e.sha if e and e.is_file else "" for e in (c.old, c.new)] for c in changes]
    blobs = await mirror.blobs({sha for pair in sides for sha in pair if sha})
    return [
        Edit(change.path, blobs.get(before), blobs.get(after))
        for change, (before, after) in zip(changes, sides, strict=True)
    ]
