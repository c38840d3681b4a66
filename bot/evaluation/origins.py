"""Locating a task's repository, on GitHub or in a local clone."""

import re
from dataclasses import dataclass
from pathlib import Path

from bot.errors import UsageError
from bot.git import Remote
from bot.text import printable

_ON_GITHUB = re.compile(r"(\w[\w-]*)/(?!\.\.?$)([\w.-]+)", re.ASCII)


@dataclass(frozen=True)
class Origin:
    name: str
    """The name as in repositories.yml: `owner/name`, or a clone's absolute path."""
    remote: Remote


def find_origin(repo: str, *, beside: Path, clones: Path | None, github_url: str) -> Origin:
    """Resolve a task's `repo` to a local clone or, unless `clones` is given, to GitHub.

    A relative path starts from `beside`.
    """
    named = _ON_GITHUB.fullmatch(repo)
    places = [beside / Path(repo).expanduser()] if repo.isprintable() else []
    if named and clones:
        forms = (f"{named[1]}__{named[2]}", repo, named[2])
        places = [clones / f"{form}{end}" for form in forms for end in ("", ".git")] + places
    for place in places:
        if (place / ".git").exists() or (place / "objects").is_dir():
            return Origin(str(place.resolve()), Remote(str(place.resolve())))
    if not named:
        raise UsageError(
            f"The repo `{printable(repo)}` is neither owner/name on GitHub nor the path of a "
            f"clone. A relative path starts from {beside}."
        )
    if clones:
        raise UsageError(
            f"{clones} has no clone of {repo}. Clone it as {places[0]}, or leave out --clones."
        )
    return Origin(repo, Remote(f"{github_url}/{repo}.git"))
