"""Diffs as GitHub shows them, and the places in them that review comments point at."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from standins.github.state.git import ZERO, Git

HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}


@dataclass(frozen=True)
class FileChange:
    path: str
    previous_path: str
    status: str
    sha: str
    patch: str  # empty for a binary file, or one whose content is unchanged

    def count(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in self.patch.split("\n"))


@dataclass(frozen=True)
class Place:
    position: int  # lines below the file's first hunk header
    hunk: str  # from its hunk's header down to the line itself


def changes(git: Git, old: str, new: str) -> list[FileChange]:
    output = git.text("diff-tree", "-r", "-M", "-z", "--raw", "--patch", old, new)
    listing, _, patches = output.partition("\0\0")
    sections = iter(re.split(r"^diff --git ", patches, flags=re.MULTILINE)[1:])
    fields = iter(listing.split("\0") if listing else ())
    result = []
    for details in fields:
        *_, before, after, status = details.split()
        previous = next(fields)
        path = next(fields) if status[0] == "R" else previous
        patch = _hunks(next(sections))
        if status == "T":  # git shows a change of type as a removal and an addition
            patch += "\n" + _hunks(next(sections))
        sha = before if after == ZERO else after
        result.append(FileChange(path, previous, STATUSES[status[0]], sha, patch))
    return result


def locate(patch: str, side: str, line: int) -> Place | None:
    """Find a line of the old (LEFT) or new (RIGHT) file in the patch; None if it is not shown."""
    return next((place for *at, place in _places(patch) if at == [side, line]), None)


def follow(git: Git, old: str, new: str, path: str, first: int, last: int) -> int | None:
    """Return how far lines `first` to `last` moved between two commits; None if they changed."""
    shift = 0
    for hunk in HUNK.finditer(git.text("diff-tree", "-r", "-U0", old, new, "--", path)):
        start, removed, added = int(hunk[1]), int(hunk[2] or 1), int(hunk[4] or 1)
        end = start + removed - 1 if removed else start  # an insertion comes after `start`
        if end < first:
            shift += added - removed
        elif start < last or (removed and start == last):
            return None
    return shift


def _hunks(section: str) -> str:
    first = HUNK.search(section)
    return section[first.start() :].removesuffix("\n") if first else ""


def _places(patch: str) -> Iterator[tuple[str, int, Place]]:
    rows = patch.split("\n") if patch else []
    top = left = right = 0
    for position, row in enumerate(rows):
        if header := HUNK.match(row):
            top, left, right = position, int(header[1]), int(header[3])
            continue
        place = Place(position, "\n".join(rows[top : position + 1]))
        if row.startswith((" ", "-")):
            yield "LEFT", left, place
            left += 1
        if row.startswith((" ", "+")):
            yield "RIGHT", right, place
            right += 1
