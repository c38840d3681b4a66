"""A repository at one commit, set up once and then copied for each tree that has to run.

Commits with the same dependencies share a snapshot. If set-up compiles the repository's own code,
any other base gets a snapshot of its own, so that its trees compile only how they differ from it.
"""

import re
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Self

from bot.config import PATHS
from bot.errors import ReprobotError
from bot.git.entries import Entry
from bot.git.history import History, recent_history
from bot.git.mirror import Mirror
from bot.git.sources import Access
from bot.redaction import Redactor, forms
from bot.store import RunContext
from bot.text import clip, printable
from bot.workspace import setup_secrets
from bot.workspace.checkout import STEP_SECONDS, Checkout
from bot.workspace.clone import REPO, Clone
from bot.workspace.externals import ExternalFetcher
from bot.workspace.recipe import UNFETCHED, FileRules, Recipe
from bot.workspace.snapshots import SnapshotCache, SnapshotLock, name_at, snapshot_name
from bot.workspace.system_packages import check_needs
from sandbox.protocol import CLOSED, OPEN, CommandResult, Network, Provider, Sandbox

CACHE_BYTES = 20_000_000_000
_NO_ACCESS = Access()
_KILLED = 137
_NO_MEMORY = re.compile(
    r"out of memory|Cannot allocate memory|MemoryError|Killed signal|signal: killed|SIGKILL"
)
"""The messages of installers and compilers when they or a child process run out of memory."""


class SetupFailed(ReprobotError):
    code = "setup_failed"


class SetupOutOfMemory(SetupFailed):
    """Set-up failed because the sandbox has too little memory, so another recipe will not help."""


@dataclass(frozen=True, kw_only=True)
class Workspace:
    provider: Provider
    mirror: Mirror
    base: str
    recipe: Recipe
    rules: FileRules = field(repr=False)
    run_context: RunContext
    repository: str
    snapshot: str
    history: History = field(repr=False)
    installed: str
    """The tree that was set up: base's, unless it was given other manifests."""
    _fetcher: ExternalFetcher = field(repr=False)
    _cache: SnapshotCache = field(repr=False)
    _claim: SnapshotLock = field(repr=False)
    relocked: Mapping[str, Entry | None] = field(default_factory=dict)
    """The lock files that set-up updated to match the changed manifests."""
    unfetched: tuple[str, ...] = ()
    """The packages that set-up did without, as it could not reach their registry."""
    from_cache: bool = False
    disposable: bool = False
    for_stranger: bool = False
    shares_results: bool = True
    """Whether test results on `base` may be cached for other runs."""
    previous: "Workspace | None" = None
    """The set-up with base's versions and any added packages, if `installed` changes versions."""

    @classmethod
    async def prepare(
        cls,
        provider: Provider,
        mirror: Mirror,
        base: str,
        recipe: Recipe,
        run_context: RunContext,
        *,
        rules: FileRules,
        repository: str,
        fresh: bool = False,
        manifests: str | None = None,
        access: Access = _NO_ACCESS,
        cache_bytes: int = CACHE_BYTES,
        for_stranger: bool = False,
    ) -> Self:
        """Run set-up, unless a snapshot is cached and `fresh` is not asked. Raises SetupFailed.

        `manifests` is base with approved changes to its dependencies. No other run gets to use
        what is set up from it, and `close` discards that. Until `close`, the snapshot is not
        dropped to keep the cache under `cache_bytes`. A workspace `for_stranger` gets no secret,
        no submodule, and no host after set-up.
        """
        if for_stranger:
            access, recipe = replace(access, secrets={}), replace(recipe, allow=())
        if access.secrets:
            setup_secrets.check_usable(access.secrets)
            run_context.redact.add(form for each in access.secrets.values() for form in forms(each))
        history = await recent_history(mirror, base)
        plain = await mirror.tree(base)
        tree = manifests or plain
        fetcher = ExternalFetcher(mirror, access, for_stranger=for_stranger)
        await fetcher.for_tree(plain)
        cache = SnapshotCache(provider, mirror.path.parent, cache_bytes)
        if tree != plain:
            name = f"reprobot-once-{secrets.token_hex(12)}"
        else:
            circumstances = [await cache.owner(), *sorted(access.secrets), *fetcher.missing]
            if access.secrets and provider.capabilities.snapshots_memory:
                circumstances.append("without memory")  # saved memory may hold the secrets
            name = await snapshot_name(
                mirror,
                base,
                recipe,
                rules=rules,
                repository=repository,
                toolchain=await provider.toolchain(),
                circumstances=circumstances,
            )
        workspace = cls(
            provider=provider,
            mirror=mirror,
            base=base,
            recipe=recipe,
            rules=rules,
            run_context=run_context,
            repository=repository,
            snapshot=name,
            history=history,
            installed=tree,
            _fetcher=fetcher,
            _cache=cache,
            _claim=await cache.claim(name),
            disposable=tree != plain,
            for_stranger=for_stranger,
        )
        try:
            workspace = await workspace._ensure_snapshot(access.secrets, fresh=fresh)
            await cache.trim()
        except BaseException:
            await workspace.close()
            raise
        return workspace

    @property
    def redact(self) -> Redactor:
        return self.run_context.redact

    @property
    def missing(self) -> tuple[str, ...]:
        """Descriptions of the packages, submodules and LFS files that could not be fetched."""
        return (*self._fetcher.missing, *self.unfetched)

    async def at(self, commit: str) -> Self:
        """Return a workspace with the same snapshot and another commit as its base."""
        history = await recent_history(self.mirror, commit)
        return replace(self, base=commit, history=history, shares_results=not self.for_stranger)

    async def close(self) -> None:
        self._claim.touch()
        self._claim.release()
        if self.disposable:
            await self._cache.drop(self.snapshot)
        await self._cache.trim()

    @asynccontextmanager
    async def checkout(self, tree: str | None = None) -> AsyncIterator[Checkout]:
        """Yield a fresh sandbox, network closed, where HEAD is base and the files are `tree`'s."""
        tree = await self.mirror.tree(tree or self.base)
        externals = await self._fetcher.for_tree(tree)
        network = Network(allow=self.recipe.allow)
        async with self.provider.start(network, snapshot=self.snapshot, tags=self._tags) as sandbox:
            prebuilds = self.recipe.prebuilds
            clone = Clone(
                sandbox, self.mirror, self.history, tree, self.rules, externals, prebuilds
            )
            yield await Checkout.of(clone, self.recipe, self.run_context)

    async def _ensure_snapshot(self, given: Mapping[str, str], *, fresh: bool) -> Self:
        if self.disposable:
            return await self._set_up(given)
        async with self.mirror.lock(self.snapshot):
            if not await self.provider.has_snapshot(self.snapshot):
                return await self._set_up(given)
            cached = await self._from_cache()
            if not self.recipe.prebuilds or self._claim.commit == self.base:
                # The registry of an unfetched package may be back.
                return await self._set_up(given) if fresh or cached.unfetched else cached
        name = name_at(self.snapshot, self.base, self.recipe)
        own = replace(self, snapshot=name, _claim=await self._cache.claim(name))
        try:
            return await own._ensure_own_snapshot(cached, given, fresh=fresh)
        except BaseException:
            own._claim.release()
            raise
        finally:
            self._claim.release()

    async def _ensure_own_snapshot(
        self, shared: Self, given: Mapping[str, str], *, fresh: bool
    ) -> Self:
        """Build base on the shared snapshot if that is whole and of an ancestor, or else set up."""
        async with self.mirror.lock(self.snapshot):
            if not fresh and await self.provider.has_snapshot(self.snapshot):
                cached = await self._from_cache()
                return await self._set_up(given) if cached.unfetched else cached
            is_earlier = await self.mirror.is_ancestor(shared._claim.commit, self.base)
            if fresh or shared.unfetched or not is_earlier:
                return await self._set_up(given)
            await self._build_on(shared.snapshot)
            return replace(self, from_cache=True)

    async def _from_cache(self) -> Self:
        unfetched: tuple[str, ...] = ()
        if self._fetcher.absent_submodules or self.recipe.may_go_without or not self._claim.commit:
            start = self.provider.start(CLOSED, snapshot=self.snapshot, tags=self._tags)
            async with start as sandbox:
                unfetched = await self._inspect_snapshot(sandbox)
        return replace(self, from_cache=True, unfetched=unfetched)

    async def _build_on(self, earlier: str) -> None:
        externals = await self._fetcher.for_tree(self.installed)
        # The recipe lists the inputs that base has, and the earlier commit may have had others.
        prebuilds = [replace(each, inputs=(".",)) for each in self.recipe.prebuilds]
        network = Network(allow=self.recipe.allow)
        async with self.provider.start(network, snapshot=earlier, tags=self._tags) as sandbox:
            clone = Clone(
                sandbox,
                self.mirror,
                self.history,
                self.installed,
                self.rules,
                externals,
                prebuilds,
            )
            checkout = await Checkout.of(clone, self.recipe, self.run_context)
            if failure := await checkout.run_steps([each.command for each in prebuilds], "set-up"):
                raise self._failure(*failure)
            await clone.seal()
            await self._inspect_snapshot(sandbox)
            await sandbox.snapshot(self.snapshot)

    async def _inspect_snapshot(self, sandbox: Sandbox) -> tuple[str, ...]:
        """Note the snapshot's size and submodules, and return the packages that it lacks."""
        await self._claim.measure(sandbox)
        await self._fetcher.note_checked_out(sandbox, REPO)
        listed = b""
        if self.recipe.may_go_without:
            with suppress(OSError):
                listed = await sandbox.read(f"{sandbox.home}/{UNFETCHED}", limit=10_000)
        return tuple(self.redact(printable(listed.decode(errors="replace"))).splitlines())

    async def _set_up(self, given: Mapping[str, str]) -> Self:
        externals = await self._fetcher.for_tree(self.installed)
        recipe = replace(self.recipe, env={**self.recipe.env, **given})
        async with self.provider.start(OPEN, tags=self._tags) as sandbox:
            clone = Clone(sandbox, self.mirror, self.history, self.installed, self.rules, externals)
            checkout = await Checkout.of(clone, recipe, self.run_context)
            await check_needs(checkout, recipe.needs, self.provider.remedies)
            for path, text in recipe.tools.items():
                await sandbox.write(path, text.encode())
            whole_disk = self.provider.capabilities.snapshots_whole_disk
            async with setup_secrets.checking_for_leaks(
                sandbox, given, self.redact, whole_disk=whole_disk
            ):
                if failure := await checkout.run_steps(recipe.setup, "set-up"):
                    raise self._failure(*failure)
            after = (await checkout.capture(())).tree if self.disposable else self.installed
            await clone.seal()
            ready = replace(self, unfetched=await self._inspect_snapshot(sandbox))
            await sandbox.snapshot(self.snapshot, saw_secrets=bool(given))
        changes = await self.mirror.changes(self.installed, after) if self.disposable else ()
        relocked = {c.path: c.new for c in changes if self.rules.is_lock_file(c.path)}
        if not relocked:
            return ready
        installed = await self.mirror.with_entries(self.installed, relocked)
        return replace(ready, installed=installed, relocked=relocked)

    def _failure(self, command: str, result: CommandResult) -> SetupFailed:
        kind, ending = SetupFailed, f"exited with {result.exit_code}"
        advice = f"Fix the cause, or give the right commands as `setup` in {PATHS[0]}."
        if result.timed_out:
            ending = f"did not finish within {STEP_SECONDS // 60} minutes"
        elif result.exit_code == _KILLED or _NO_MEMORY.search(result.output[-2_000:]):
            kind, ending = SetupOutOfMemory, f"{ending}, most likely as it ran out of memory"
            more = self.provider.remedies.after_out_of_memory
            advice = f"Give lighter commands as `setup` in {PATHS[0]}, or have the operator {more}."
        said = clip(result.output.strip(), 3_000)
        text = f"Set-up failed: `{clip(command, 500)}` {ending}. {advice}\n\n{said}"
        return kind(self.redact(printable(text).strip()))

    @property
    def _tags(self) -> dict[str, str]:
        return {"run": self.run_context.journal.run_id, "repository": self.repository}


@asynccontextmanager
async def exploring(
    provider: Provider, mirror: Mirror, base: str, run_context: RunContext, rules: FileRules
) -> AsyncIterator[Checkout]:
    """Yield a checkout with the network open and nothing installed. Never give it issue text."""
    history, tree = await recent_history(mirror, base), await mirror.tree(base)
    async with provider.start(OPEN, tags={"run": run_context.journal.run_id}) as sandbox:
        yield await Checkout.of(Clone(sandbox, mirror, history, tree, rules), Recipe(), run_context)
