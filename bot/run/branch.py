"""The name of a run's branch."""

import re
import unicodedata
from collections.abc import Collection
from itertools import count

from bot.domain import Task

PREFIX = "agent/"
_LONGEST_SLUG = 40


def branch_for(task: Task, taken: Collection[str]) -> str:
    plain = unicodedata.normalize("NFKD", task.title).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall(r"[a-z0-9]+", plain.lower()))
    if len(slug) > _LONGEST_SLUG:
        slug = slug[: _LONGEST_SLUG + 1].rsplit("-", 1)[0][:_LONGEST_SLUG]
    stem = PREFIX + ("-".join(filter(None, [str(task.number or ""), slug])) or "fix")
    names = (stem if attempt == 1 else f"{stem}-{attempt}" for attempt in count(1))
    return next(name for name in names if name not in taken)
