"""Following the lines that a reviewer marked to a later commit, and applying a suggestion there."""

import codecs
import difflib
import io
from dataclasses import dataclass

from bot.domain import Suggestion, Thread
from bot.git import Mirror
from bot.git.merge import has_commit, renames
from bot.text import encoding_of

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",  # before UTF-16's, with which it begins
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


@dataclass(frozen=True)
class Whereabouts:
    """Where a thread's code is now."""

    path: str | None
    """The file's path, or None if there is no such file any more."""
    lines: tuple[int, int] | None
    """The first and last marked lines, if they are all there and unchanged."""
    base_path: str
    """The file's path before the pull request."""


async def locate(mirror: Mirror, thread: Thread, base: str, now: str) -> Whereabouts | None:
    """Find a thread's code in the commit `now`. Return None if the reviewer's commit is gone."""
    if not (thread.path and thread.commit and await has_commit(mirror, thread.commit)):
        return None
    old_paths = {new: old for old, new in (await renames(mirror, base, thread.commit)).items()}
    path = (await renames(mirror, thread.commit, now)).get(thread.path, thread.path)
    then, data = await mirror.read(thread.commit, thread.path), await mirror.read(now, path)
    marked, lines = thread.marked, None
    if then and data and marked and not (marked.start_is_old or marked.end_is_old):
        shift = _shift(_File.of(then), _File.of(data), marked.start, marked.end)
        lines = None if shift is None else (marked.start + shift, marked.end + shift)
    return Whereabouts(
        None if data is None else path, lines, old_paths.get(thread.path, thread.path)
    )


def apply(suggestion: Suggestion, then: bytes, now: bytes) -> bytes | None:
    """Apply a suggestion to `now`, in the file's own encoding and line ends, keeping all else.

    Return None if the lines have changed, or if the encoding lacks one of its characters.
    """
    file = _File.of(now)
    shift = _shift(_File.of(then), file, suggestion.start, suggestion.end)
    if shift is None:
        return None
    lines, first, stop = file.lines, suggestion.start - 1 + shift, suggestion.end + shift
    is_crlf = lines[max(min(first, len(lines) - 2), 0)].endswith("\r\n".encode(file.encoding))
    # GitHub fills a suggestion in with the line as it is, byte order mark and all.
    text = suggestion.text.removeprefix("\N{BYTE ORDER MARK}")
    if not lines[stop - 1].endswith("\n".encode(file.encoding)):
        text = text.removesuffix("\n")
    try:
        new = text.replace("\n", "\r\n" if is_crlf else "\n").encode(file.encoding)
    except UnicodeEncodeError:
        return None
    return b"".join([file.mark, *lines[:first], new, *lines[stop:]])


@dataclass(frozen=True)
class _File:
    """A file's exact bytes: its byte order mark, and then its lines."""

    mark: bytes
    encoding: str
    lines: list[bytes]

    @classmethod
    def of(cls, data: bytes) -> "_File":
        mark = next(filter(data.startswith, _BYTE_ORDER_MARKS), b"")
        encoding = _BYTE_ORDER_MARKS.get(mark) or encoding_of(data).replace("ascii", "utf-8")
        line_end, body = "\n".encode(encoding), io.BytesIO(data[len(mark) :])
        if line_end == b"\n":
            return cls(mark, encoding, body.readlines())
        lines = [bytearray()]
        while unit := body.read(len(line_end)):  # in UTF-16, other characters hold that byte too
            lines[-1] += unit
            if unit == line_end:
                lines.append(bytearray())
        return cls(mark, encoding, [bytes(line) for line in lines if line])


def _shift(then: _File, now: _File, start: int, end: int) -> int | None:
    """Return how far lines `start` to `end` have moved, or None if they have changed."""
    matcher = difflib.SequenceMatcher(None, then.lines, now.lines, autojunk=False)
    blocks = matcher.get_matching_blocks()
    return next((b - a for a, b, size in blocks if a < start <= end <= a + size), None)
