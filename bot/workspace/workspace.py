"""A repository at one commit, set up once and then copied for each tree that has to run."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Self

from bot.config import PATHS
from bot.errors import ReprobotError
from bot.store import Journal
from bot.text import clip, printable
from bot.workspace.checkout import STEP_SECONDS, Checkout
from bot.workspace.clone import Clone
from bot.workspace.history import History, recent_history
from bot.workspace.mirror import Mirror
from bot.workspace.recipe import Recipe
from bot.workspace.snapshots import snapshot_name
from sandbox.protocol import OPEN, Network, Provider, Result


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
    from_cache: bool = False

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
    ) -> Self:
        """Run set-up, unless a snapshot is cached and `fresh` is not asked. Raises SetupFailed."""
        toolchain = await provider.toolchain()
        name = await snapshot_name(mirror, base, recipe, repository=repository, toolchain=toolchain)
        history = await recent_history(mirror, base)
        workspace = cls(provider, mirror, base, recipe, journal, repository, name, history)
        async with mirror.lock(name):
            if not fresh and await provider.has_snapshot(name):
                return replace(workspace, from_cache=True)
            await workspace._set_up()
        return workspace

    @asynccontextmanager
    async def checkout(self, tree: str | None = None) -> AsyncIterator[Checkout]:
        """A fresh, closed sandbox in which HEAD is base and the files are `tree`'s."""
        tree = await self.mirror.tree(tree or self.base)
        network = Network(allow=self.recipe.allow)
        async with self.provider.start(network, snapshot=self.snapshot, tags=self._tags) as sandbox:
            clone = Clone(sandbox, self.mirror, self.history, tree)
            yield await Checkout.of(clone, self.recipe, self.journal)

    async def _set_up(self) -> None:
        tree = await self.mirror.tree(self.base)
        async with self.provider.start(OPEN, tags=self._tags) as sandbox:
            clone = Clone(sandbox, self.mirror, self.history, tree)
            checkout = await Checkout.of(clone, self.recipe, self.journal)
            for path, text in self.recipe.tools.items():
                await sandbox.write(path, text.encode())
            if failure := await checkout.run_steps(self.recipe.setup, "set-up"):
                raise SetupFailed(self.journal.redact(_explain(*failure)))
            await clone.seal()
            await sandbox.snapshot(self.snapshot)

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
