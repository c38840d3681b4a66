"""Reading .gitmodules, and fetching a submodule's recorded commit on the host."""

import asyncio
import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.errors import ReprobotError
from bot.git.entries import Entry, records
from bot.git.mirror import Mirror
from bot.git.remote import Remote
from bot.git.sources import Access, ExternalSource


class Unavailable(Exception):
    """A submodule could not be fetched. The message is a short reason."""


@dataclass(frozen=True)
class DeclaredSubmodule:
    name: str
    url: str
    is_wanted: bool
    """Whether to check it out. False with `update = none`, which git also skips."""


async def declared(mirror: Mirror, files: Mapping[str, Entry]) -> dict[str, DeclaredSubmodule]:
    """Return the submodules in .gitmodules by path, or none if git cannot parse the file."""
    if not (entry := files.get(".gitmodules")):
        return {}
    done = await mirror.git.attempt("config", "-z", "--no-includes", "--blob", entry.sha, "--list")
    sections: dict[str, dict[str, str]] = {}
    for record in records(done.output):
        key, _, value = record.partition("\n")
        section, _, setting = key.rpartition(".")
        if section.startswith("submodule."):
            sections.setdefault(section.removeprefix("submodule."), {})[setting] = value
    return {
        each["path"].rstrip("/"): DeclaredSubmodule(
            name, each.get("url", ""), each.get("update") != "none"
        )
        for name, each in sections.items()
        if "path" in each
    }


async def fetch(store: Path, source: ExternalSource, commit: str, access: Access) -> Mirror:
    """Fetch the commit, without history, into a mirror under `store`. Raises Unavailable."""
    path = store / hashlib.sha256(os.fsencode(source.url)).hexdigest()[:32]
    folder = source.git_dir
    is_cloned = folder is not None and await asyncio.to_thread((folder / "HEAD").is_file)
    if is_cloned and (mirror := await _try_fetch(path, Remote(str(folder)), commit)):
        return mirror
    # Asked even if the commit is here already, since access may have been taken away.
    if not (remote := await source.remote(access)):
        raise Unavailable("no access" if access.remote else "not initialised in the clone")
    if not (mirror := await _try_fetch(path, remote, commit)):
        raise Unavailable(f"commit {commit[:7]} could not be fetched")
    return mirror


async def _try_fetch(path: Path, remote: Remote, commit: str) -> Mirror | None:
    mirror = await Mirror.open(path)
    try:
        await mirror.fetch_commit(remote, commit)
    except ReprobotError as error:
        if error.is_transient:
            raise
        return None
    return None if (await mirror.git.attempt("cat-file", "commit", commit)).status else mirror
