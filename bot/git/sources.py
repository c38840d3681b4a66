"""Where a repository's submodules and LFS files may come from, and the access to fetch them."""

import posixpath
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bot.errors import ReprobotError
from bot.git.process import Git
from bot.git.remote import Remote

_WEB = re.compile(r"(?P<scheme>https?)://(?:[^/]*@)?(?P<host>[^/]+)(?P<path>.*)")
_SSH = re.compile(r"(?:ssh|git|git\+ssh)://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d*)?/(?P<path>.*)")
_SCP = re.compile(r"(?:[^/@]*@)?(?P<host>[^/:]+):(?!//)/?(?P<path>.*)")


@dataclass(frozen=True)
class Access:
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Environment variables that only the set-up commands get."""
    remote: Callable[[str], Awaitable[Remote | None]] | None = field(default=None, repr=False)
    """A callback that returns the Remote for a URL, or None. The host fetches nowhere else."""
    origin: str = field(default="", repr=False)
    """The repository's own URL or local path."""


@dataclass(frozen=True)
class ExternalSource:
    url: str
    git_dir: Path | None = None
    """The git folder of the operator's own clone, which may already have the objects."""

    @classmethod
    async def of(cls, origin: str) -> Self:
        if not origin or "://" in origin:
            return cls(canonical(origin))
        git = Git(Path(origin))
        found = await git.attempt("rev-parse", "--path-format=absolute", "--git-common-dir")
        if found.status:
            return cls(origin)
        upstream = await git.attempt("config", "--get", "remote.origin.url")
        return cls(canonical(upstream.text or origin), Path(found.text))

    def submodule(self, name: str, url: str) -> "ExternalSource":
        is_inside = not {"", ".", ".."}.intersection(name.split("/"))
        git_dir = self.git_dir / "modules" / name if self.git_dir and is_inside else None
        return ExternalSource(resolve(url, self.url), git_dir)

    async def remote(self, access: Access) -> Remote | None:
        if not (access.remote and self.url):
            return None
        try:
            return await access.remote(self.url)
        except ReprobotError as error:
            if error.is_transient:
                raise
            return None


def canonical(url: str) -> str:
    """Normalise a URL: drop the login, and turn SSH into HTTPS, which a token needs."""
    if match := _WEB.fullmatch(url):
        return f"{match['scheme']}://{match['host']}{match['path']}"
    if match := _SSH.fullmatch(url) or _SCP.fullmatch(url):
        return f"https://{match['host']}/{match['path']}"
    return url


def resolve(url: str, parent: str) -> str:
    """Resolve a submodule's URL. A relative URL stays on its parent's host."""
    if not url.startswith(("./", "../")):
        return canonical(url)
    if match := _WEB.fullmatch(parent):
        path = posixpath.normpath(f"/{match['path'].strip('/')}/{url}")
        return f"{match['scheme']}://{match['host']}{path}"
    return posixpath.normpath(f"{parent}/{url}") if parent else ""
