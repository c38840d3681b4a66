"""Reading a tool's complaints from its output, and matching those of two trees. Pure."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from bot.git.edits import Edit
from bot.text import printable

_FORMS = (
    re.compile(r"(?:vet: )?\s*(?P<path>[^:]+):(?P<line>\d+)(?::\d+)?(?::| -)\s*(?P<message>.+)"),
    re.compile(r"(?P<path>[^(]+)\((?P<line>\d+),\d+\): (?P<message>.+)"),
    re.compile(r"::\w+ .*\bfile=(?P<path>[^,]+),line=(?P<line>\d+).*?::(?P<message>.+)"),
)
_UNDER_A_PATH = re.compile(r"\s+(?P<line>\d+):\d+\s+(?P<message>(?:error|warning)\s.+)")
_UNDER_A_MESSAGE = re.compile(r"\s*--> (?P<path>[^:]+):(?P<line>\d+):\d+")
_NOTE = re.compile(r"(note|information):")
_POSITION = re.compile(r"(?<![A-Za-z\d])\d+")  # but not the digits of a rule's name, as in E501


@dataclass(frozen=True)
class Complaint:
    path: str
    line: int
    message: str
    code: str = ""
    """The source text of the line."""

    @property
    def message_without_numbers(self) -> str:
        return _POSITION.sub("#", self.message)


_MATCH_KEYS: Sequence[Callable[[Complaint], tuple[str, ...]]] = (
    # The same line, anywhere in the same file.
    lambda c: (c.message_without_numbers, c.code.strip(), c.path),
    # The same line, moved to another file.
    lambda c: (c.message_without_numbers, c.code.strip()),
    # An edited line with the same problem as before.
    lambda c: (c.message_without_numbers, c.path),
)


def complaints(output: str, root: str, paths: Collection[str]) -> Iterator[Complaint]:
    """Yield the complaints in a tool's output that point at a line of one of `paths`."""

    def known(text: str) -> str:
        path = posixpath.normpath(text.strip()).removeprefix(f"{root}/")
        return path if path in paths else ""

    heading = previous = ""
    for row in printable(output).splitlines():
        path, line, message = "", "", ""
        if match := _UNDER_A_PATH.fullmatch(row):
            path, line, message = heading, match["line"], match["message"]
        elif match := _UNDER_A_MESSAGE.fullmatch(row):
            path, line, message = known(match["path"]), match["line"], previous
        elif match := next(filter(None, (form.fullmatch(row) for form in _FORMS)), None):
            path, line, message = known(match["path"]), match["line"], match["message"]
            message = unquote(message) if row.startswith("::") else message
        elif row.strip():
            heading = known(row)
        previous = row
        if path and int(line[:9]) and not _NOTE.match(message):
            words = " ".join(message.replace(f"{root}/", "").split())
            yield Complaint(path, int(line[:9]), words[:500])


def introduced(
    before: Sequence[Complaint], after: Sequence[Complaint], edits: Sequence[Edit] = ()
) -> list[Complaint]:
    """Return the complaints that are new, ignoring line numbers. An old one cancels at most one.

    Of two that are alike, the new one is that on an edited line.
    """
    edited = {(edit.path, line + 1) for edit in edits for hunk in edit.hunks for line in hunk.new}
    edited_last = sorted(after, key=lambda each: (each.path, each.line) in edited)
    return _differences(before, edited_last, _MATCH_KEYS)[1]


def gone_and_new(
    before: Sequence[Complaint], after: Sequence[Complaint], edits: Sequence[Edit]
) -> tuple[list[Complaint], list[Complaint]]:
    """Return the complaints that only one side has. Those of edited lines match within a hunk."""
    gone, new = _differences(before, after, _MATCH_KEYS[:2])
    hunks = {edit.path: edit.hunks for edit in edits}

    def is_same(old: Complaint, now: Complaint) -> bool:
        return _MATCH_KEYS[2](old) == _MATCH_KEYS[2](now) and any(
            old.line - 1 in hunk.old and now.line - 1 in hunk.new
            for hunk in hunks.get(old.path, ())
        )

    for old in gone.copy():
        if now := next((each for each in new if is_same(old, each)), None):
            gone.remove(old)
            new.remove(now)
    return gone, new


def _differences(
    before: Sequence[Complaint],
    after: Sequence[Complaint],
    keys: Sequence[Callable[[Complaint], tuple[str, ...]]],
) -> tuple[list[Complaint], list[Complaint]]:
    old, new = list(before), list(after)
    for key in keys:
        old, new = _unmatched(old, new, key), _unmatched(new, old, key)
    return old, new


def _unmatched(
    these: Sequence[Complaint],
    those: Sequence[Complaint],
    key: Callable[[Complaint], tuple[str, ...]],
) -> list[Complaint]:
    spare, left = Counter(map(key, those)), []
    for each in these:
        spare[key(each)] -= 1
        if spare[key(each)] < 0:
            left.append(each)
    return left
