"""Deciding which of a linter's complaints are new. Pure."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
    lambda c: (
        c.message_without_numbers,
        c.code.strip(),
        c.path,
    ),  # the same line, anywhere in the same file
    lambda c: (c.message_without_numbers, c.code.strip()),  # the same line, moved to another file
    lambda c: (c.message_without_numbers, c.path),  # an edited line with the same problem as before
)


def introduced(before: Sequence[Complaint], after: Sequence[Complaint]) -> list[Complaint]:
    """Return the complaints that are new, ignoring line numbers. An old one cancels at most one."""
    old, new = list(before), list(after)
    for key in _MATCH_KEYS:
        old, new = _unmatched(old, new, key), _unmatched(new, old, key)
    return new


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
