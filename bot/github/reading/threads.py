"""Turning an inline review comment's position into the exact lines that it is about."""

import re
from collections.abc import Iterator, Sequence

from bot.domain import MarkedLines, Post, Thread
from bot.github.models import ReviewComment

INLINE = "thread-"
_HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


def inline_thread(first: ReviewComment, posts: Sequence[Post]) -> Thread:
    """Return the thread that begins with this comment."""
    marked = _marked_lines(first)
    return Thread(
        id=f"{INLINE}{first.thread}",
        posts=tuple(posts),
        path=first.path,
        line=(first.line or marked.end) if marked else None,
        hunk=first.diff_hunk if marked else "",
        outdated=bool(marked) and first.line is None,
        commit=first.original_commit_id,
        marked=marked,
    )


def _marked_lines(comment: ReviewComment) -> MarkedLines | None:
    # GitHub gives a comment on a whole file the line 1.
    if comment.subject_type == "file" or not (end := comment.original_line):
        return None
    start, end_is_old = comment.original_start_line or end, comment.side == "LEFT"
    start_is_old = (comment.start_side or comment.side) == "LEFT"
    rows = comment.diff_hunk.split("\n")
    indexes = dict(_indexes(rows))
    top, bottom = indexes.get((start_is_old, start)), indexes.get((end_is_old, end))
    quoted = "\n".join(rows[top : bottom + 1]) if top and bottom else ""
    return MarkedLines(
        start=start, end=end, start_is_old=start_is_old, end_is_old=end_is_old, rows=quoted
    )


def _indexes(rows: Sequence[str]) -> Iterator[tuple[tuple[bool, int], int]]:
    """Yield each line in a hunk, as whether it is the old file's and its number, with its row."""
    old = new = 0
    for index, row in enumerate(rows):
        if header := _HUNK_HEADER.match(row):
            old, new = int(header[1]), int(header[2])
        if row.startswith((" ", "-")):
            yield (True, old), index
            old += 1
        if row.startswith((" ", "+")):
            yield (False, new), index
            new += 1
