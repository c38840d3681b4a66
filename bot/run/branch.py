"""The name of a run's branch."""

import re
import unicodedata
from collections.abc import Collection
from itertools import count

from bot.config import PATHS
from bot.domain import Task
from bot.errors import UsageError

PREFIX = "agent/"
_LONGEST_SLUG = 40


class BranchNameTaken(UsageError):
    code = "branch_name"


def branch_for(task: Task, taken: Collection[str], prefix: str = PREFIX) -> str:
    """Return a name that git can create beside the branches in `taken`. Raises BranchNameTaken."""
    for folder in folders_of(prefix):
        if folder in taken:
            raise BranchNameTaken(
                f"git cannot keep {prefix}… branches beside one named {folder}. Rename it, or set "
                f"`branch_prefix` in {PATHS[0]}."
            )
    plain = unicodedata.normalize("NFKD", task.title).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall(r"[a-z0-9]+", plain.lower()))
    if len(slug) > _LONGEST_SLUG:
        slug = slug[: _LONGEST_SLUG + 1].rsplit("-", 1)[0][:_LONGEST_SLUG]
    stem = prefix + ("-".join(filter(None, [str(task.number or ""), slug])) or "fix")
    names = (stem if attempt == 1 else f"{stem}-{attempt}" for attempt in count(1))
    used = {*taken, *(folder for name in taken for folder in folders_of(name))}
    return next(name for name in names if name not in used)


def folders_of(name: str) -> list[str]:
    """Return the names that git needs as folders for this one, and that no branch may have."""
    return [name[:index] for index, character in enumerate(name) if character == "/"]
