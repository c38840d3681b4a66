"""How large an issue, its files and a repository may be. docs/limits.md lists all limits."""

from collections.abc import Sequence

from bot.errors import UsageError

MOST_COMMENTS = 500
LONGEST_TASK = 400_000
"""The most characters in a task. A model with a 200,000-token window then still has room."""
MOST_FILES = 500_000
LARGEST_TREE = 4_000_000_000
LARGEST_REPOSITORY = 10_000_000_000
MOST_ATTACHMENTS = 10
LARGEST_ATTACHMENT = 5_000_000
LARGEST_ATTACHMENTS = 10_000_000
"""The most bytes in a task's files together, which its journal and each revision's will hold."""

_LONGEST_NAME = 120
_SUM_UP = "Open a new issue that sums up the problem."
_TOO_LARGE = "Reprobot cannot work on a repository this large."


class TooLarge(UsageError):
    code = "too_large"


class LeftOut(Exception):
    """An attachment or a link cannot be given to the model. The message says why."""

    def naming(self, what: str) -> str:
        """Return the entry for a post's `left_out`."""
        return f"{what[:_LONGEST_NAME]}: {self}"


class FileAllowance:
    """The room that is left for a task's attached files. Its methods raise LeftOut."""

    def __init__(self) -> None:
        self._count = self._bytes = 0

    def count_one(self) -> None:
        """Count a file before it is fetched, so that failures use up the allowance too."""
        if self._count >= MOST_ATTACHMENTS:
            raise LeftOut(f"only {MOST_ATTACHMENTS} files are read")
        self._count += 1

    def take(self, size: int) -> None:
        check_file_size(size, LARGEST_ATTACHMENT)
        if self._bytes + size > LARGEST_ATTACHMENTS:
            raise LeftOut(f"the files together would be over {LARGEST_ATTACHMENTS // 10**6} MB")
        self._bytes += size


def check_file_size(size: int, largest: int) -> None:
    if size > largest:
        raise LeftOut(f"it is over {largest // 10**6} MB")


def check_comments(count: int) -> None:
    if count > MOST_COMMENTS:
        raise TooLarge(f"The issue has {count:,} comments; the limit is {MOST_COMMENTS}. {_SUM_UP}")


def check_text(texts: Sequence[str]) -> None:
    if (length := sum(map(len, texts))) > LONGEST_TASK:
        raise TooLarge(
            f"The issue has {length:,} characters, counting any comments; "
            f"the limit is {LONGEST_TASK:,}. {_SUM_UP}"
        )


def check_repository(size: int) -> None:
    """Raise TooLarge if the repository's size in bytes, history included, is over the limit."""
    if size > LARGEST_REPOSITORY:
        raise TooLarge(
            f"The repository takes {_gb(size)} with its history; "
            f"the limit is {_gb(LARGEST_REPOSITORY)}. {_TOO_LARGE}"
        )


def check_tree(sizes: Sequence[int]) -> None:
    """Raise TooLarge if a commit's files, given by their sizes, are too many or too large."""
    if len(sizes) > MOST_FILES:
        raise TooLarge(
            f"The repository has {len(sizes):,} files; the limit is {MOST_FILES:,}. {_TOO_LARGE}"
        )
    if (size := sum(sizes)) > LARGEST_TREE:
        raise TooLarge(
            f"The repository's files take {_gb(size)}; the limit is {_gb(LARGEST_TREE)}. "
            "Move the largest out of it, or into Git LFS."
        )


def _gb(size: int) -> str:
    """Format bytes as GB, rounded up so that a size over a limit never reads as equal to it."""
    return f"{-(-size // 10**8) / 10:g} GB"
