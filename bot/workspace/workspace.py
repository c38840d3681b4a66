"""A repository at one commit, set up once and then copied for each tree that has to run."""

import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Self

from bot.config import PATHS
from bot.errors import ReprobotError
from bot.store import Journal
from bot.text import clip, printable
from bot.workspace.access import Access
from bot.workspace.checkout import STEP_SECONDS, Checkout
from bot.workspace.clone import Clone
from bot.workspace.dependencies import is_lock_file
from bot.workspace.entries import Entry
from bot.workspace.history import History, recent_history
from bot.workspace.mirror import Mirror
from bot.workspace.recipe import Recipe
from bot.workspace.snapshots import snapshot_name
from sandbox.protocol import OPEN, Network, Provider, Result

CACHE_BYTES = 20_000_000_000
_NO_ACCESS = Access()


class SetupFailed(ReprobotError):
    code = "setup_failed"


@dataclass(frozen=True)
class Workspace:
    provider: Provider
    mirror: Mirror
    base: str
    recipe: Recipe
    journal: Journal
    repository: str
    snapshot: str
    history: History = field(repr=False)
    installed: str
    """The tree that was set up: base's, unless it was given other manifests."""
    relocked: Mapping[str, Entry | None] = field(default_factory=dict)
    """The lock files that set-up brought up to date with those."""
    from_cache: bool = False
    disposable: bool = False
    missing: tuple[str, ...] = ()

    @classmethod
    async def prepare(
        cls,
        provider: Provider,
        mirror: Mirror,
        base: str,
        recipe: Recipe,
        journal: Journal,
        *,
        repository: str,
        fresh: bool = False,
        manifests: str | None = None,
        access: Access = _NO_ACCESS,
        cache_bytes: int = CACHE_BYTES,
    ) -> Self:
        """Run set-up, unless a snapshot is cached and `fresh` is not asked. Raises SetupFailed.

        `manifests` is base with approved changes to its dependencies. No other run gets to use
        what is set up from it, and `close` discards that.
        """
        history = await recent_history(mirror, base)
        plain = await mirror.tree(base)
        tree = manifests or plain
        if tree != plain:
            name = f"reprobot-once-{secrets.token_hex(12)}"
        else:
            tools = await provider.toolchain()
            name = await snapshot_name(mirror, base, recipe, repository=repository, toolchain=tools)
        workspace = cls(provider, mirror, base, recipe, journal, repository, name, history, tree)
        if tree != plain:
            return await replace(workspace, disposable=True)._set_up()
        async with mirror.lock(name):
            if not fresh and await provider.has_snapshot(name):
                return replace(workspace, from_cache=True)
            return await workspace._set_up()

    async def at(self, commit: str) -> Self:
        """The same installation, with another commit as its base."""
        return replace(self, base=commit, history=await recent_history(self.mirror, commit))

    async def close(self) -> None:
        if self.disposable:
            await self.provider.drop_snapshot(self.snapshot)

    @asynccontextmanager
    async def checkout(self, tree: str | None = None) -> AsyncIterator[Checkout]:
        """A fresh, closed sandbox in which HEAD is base and the files are `tree`'s."""
        tree = await self.mirror.tree(tree or self.base)
        network = Network(allow=self.recipe.allow)
        async with self.provider.start(network, snapshot=self.snapshot, tags=self._tags) as sandbox:
            clone = Clone(sandbox, self.mirror, self.history, tree)
            yield await Checkout.of(clone, self.recipe, self.journal)

    async def _set_up(self) -> Self:
        async with self.provider.start(OPEN, tags=self._tags) as sandbox:
            clone = Clone(sandbox, self.mirror, self.history, self.installed)
            checkout = await Checkout.of(clone, self.recipe, self.journal)
            for path, text in self.recipe.tools.items():
                await sandbox.write(path, text.encode())
            if failure := await checkout.run_steps(self.recipe.setup, "set-up"):
                raise SetupFailed(self.journal.redact(_explain(*failure)))
            after = (await checkout.capture(())).tree if self.disposable else self.installed
            await clone.seal()
            await sandbox.snapshot(self.snapshot)
        changes = await self.mirror.changes(self.installed, after) if self.disposable else ()
        relocked = {change.path: change.new for change in changes if is_lock_file(change.path)}
        if not relocked:
            return self
        installed = await self.mirror.with_entries(self.installed, relocked)
        return replace(self, installed=installed, relocked=relocked)

    @property
    def _tags(self) -> dict[str, str]:
        return {"run": self.journal.run_id, "repository": self.repository}


def _explain(command: str, result: Result) -> str:
    ending = f"exited with {result.exit_code}"
    if result.timed_out:
        ending = f"did not finish within {STEP_SECONDS // 60} minutes"
    return printable(
        f"Set-up failed: `{clip(command, 500)}` {ending}. "
        f"Mend the cause, or give the right commands as `setup` in {PATHS[0]}.\n\n"
        f"{clip(result.output.strip(), 3_000)}"
    ).strip()
