"""Noticing edits inside submodules, which belong to other repositories and are never captured."""

import shlex
from collections.abc import Mapping
from typing import Self

from bot.git.entries import SUBMODULE
from bot.workspace.checkout import Checkout

_SECONDS = 120
_NO_DIFFERENCE = "4294967295 0"
"""What `cksum` prints for no input."""


class Submodules:
    """A checkout's submodules, and whether they have been edited since its build."""

    def __init__(self, checkout: Checkout, commits: Mapping[str, str]) -> None:
        """Take the commit that the repository records for each submodule's path."""
        self._commits = commits
        self._checkout = checkout
        self._built: dict[str, str] = {}

    @classmethod
    async def of(cls, checkout: Checkout) -> Self:
        """Find the submodules, and note what set-up and the build have already changed in them."""
        entries = await checkout.files()
        found = cls(checkout, {path: e.sha for path, e in entries.items() if e.mode == SUBMODULE})
        found._built = await found._differences()
        return found

    def containing(self, path: str) -> str | None:
        """Return the submodule that holds a path, which is relative to the repository's root."""
        return next((each for each in self._commits if f"{path}/".startswith(f"{each}/")), None)

    async def edited(self) -> dict[str, str]:
        """Return the submodules whose tracked files have changed since the build, with commits."""
        return {
            path: self._commits[path]
            for path, checksum in (await self._differences()).items()
            if checksum not in (_NO_DIFFERENCE, self._built.get(path))
        }

    async def _differences(self) -> dict[str, str]:
        """Return a checksum of how each submodule differs from its commit, in one command."""
        if not self._commits:
            return {}
        script = "\n".join(
            f"git -C {shlex.quote(path)} --git-dir=.git diff {commit} -- 2>/dev/null | cksum"
            for path, commit in self._commits.items()
        )
        ran = await self._checkout.sandbox.run(script, timeout=_SECONDS, cwd=self._checkout.root)
        return dict(zip(self._commits, ran.output.splitlines(), strict=False))
