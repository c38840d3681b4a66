"""Git tree entries and changes, and validation of untrusted changes."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.errors import ReprobotError
from bot.text import printable

SUBMODULE = "160000"
CHANGE_BYTES = 50_000_000
OBJECT_ID = re.compile(r"[0-9a-f]{40}")
_RAW = re.compile(r":(\d{6}) (\d{6}) ([0-9a-f]{40}) ([0-9a-f]{40}) [A-Z]")


class BadChange(ReprobotError):
    """A change that cannot be made into a tree."""

    code = "bad_change"


@dataclass(frozen=True)
class Entry:
    mode: str
    sha: str

    @property
    def is_file(self) -> bool:
        """Whether the entry is a regular file, not a symlink or a submodule."""
        return self.mode.startswith("100")


@dataclass(frozen=True)
class Change:
    path: str
    old: Entry | None
    new: Entry | None


def records(output: bytes) -> list[str]:
    """Split the output of a git command run with `-z`. Non-UTF-8 bytes become surrogates."""
    return os.fsdecode(output).split("\0")[:-1]


def as_lines(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def parse_changes(raw: Sequence[str]) -> tuple[Change, ...]:
    """Parse the records of a raw diff without renames. Raises ValueError on anything else."""
    changes = []
    for header, path in zip(raw[0::2], raw[1::2], strict=True):
        if not (match := _RAW.fullmatch(header)):
            raise ValueError("not a raw diff")
        old_mode, new_mode, old_sha, new_sha = match.groups()
        changes.append(Change(path, _entry(old_mode, old_sha), _entry(new_mode, new_sha)))
    return tuple(changes)


def _entry(mode: str, sha: str) -> Entry | None:
    return Entry(mode, sha) if int(mode) else None


def check_path(path: str) -> None:
    parts = path.lower().split("/")
    if "\0" in path or {"", ".", ".."}.intersection(parts):
        raise BadChange(f"`{printable(path)}` is not a path inside the repository.")
    if ".git" in parts:
        raise BadChange(f"`{printable(path)}` is in git's own folder, which no commit can hold.")


def check_size(size: int) -> None:
    if size > CHANGE_BYTES:
        raise BadChange(
            f"The change is larger than the limit of {CHANGE_BYTES / 1e6:g} MB. "
            "Leave out large or generated files."
        )
