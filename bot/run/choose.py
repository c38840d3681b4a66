"""Choosing among candidate recipes by running them."""

import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from bot.errors import ReprobotError
from bot.languages.base.results import Results
from bot.proof import BrokenBase, Prover
from bot.recipes import advice
from bot.recipes.candidates import Candidate
from bot.store.cache import Cache
from bot.workspace import Workspace
from bot.workspace.system_packages import MissingToolchain
from bot.workspace.workspace import SetupFailed

IMPROVING_SECONDS = 300
"""How long the search goes on for a better recipe, once it has one with which most tests pass."""
_TOLERATED = 0.03
"""The share of tests that may fail, or lack a package, with no search for a better recipe."""
_LACKS_A_PACKAGE = re.compile(
    r"not (installed|available|found)|could not import|no module|import ?error|missing|install",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Attempt:
    candidate: Candidate
    workspace: Workspace | None = None
    """None if set-up failed."""
    prover: Prover | None = None
    results: Results = field(default_factory=Results)
    error: ReprobotError | None = None

    @property
    def passed(self) -> int:
        return len(self.results.having("passed"))

    @property
    def is_usable(self) -> bool:
        """Whether most tests pass."""
        faults = len(self.results.having("failed")) + len(self.results.load_errors)
        return not self.error and self.passed >= faults

    @property
    def is_good(self) -> bool:
        """Whether so little is wrong that no other recipe is worth trying."""
        skipped = self.results.having("skipped")
        lacking = [test for test in skipped if _LACKS_A_PACKAGE.search(test.message)]
        faults = len(self.results.having("failed")) + len(lacking)
        return not (self.error or self.results.load_errors) and faults <= _TOLERATED * self.passed


class Chooser:
    """Tries candidates until one is good, and remembers the best for later runs."""

    def __init__(
        self,
        set_up: Callable[[Candidate, bool], Awaitable[Workspace]],
        as_of_commit: Callable[[Candidate], Awaitable[Candidate | None]],
    ) -> None:
        self._set_up = set_up
        self._as_of_commit = as_of_commit
        self._attempts: list[Attempt] = []
        self._began = time.monotonic()

    async def choose(
        self, candidates: Sequence[Candidate], cache: Cache, repository: str
    ) -> Attempt:
        """Return the attempt in which most tests pass, or else the one that got furthest."""
        key = f"candidate {repository} {[each.recipe for each in candidates]}"
        if last := await self._named(await cache.get(key), candidates):
            attempt = await self._try(last)
            if not attempt.error and attempt.workspace and attempt.workspace.from_cache:
                return attempt
        for candidate in candidates:
            if self._is_worth_trying(candidate):
                await self._try(candidate)
        dated = None if self._best.is_good else await self._as_of_commit(self._best.candidate)
        if dated and self._is_worth_trying(dated):
            await self._try(dated)
        if not self._best.error:
            await cache.put(key, self._best.candidate.name)
        return self._best

    def failure(self) -> ReprobotError:
        """Return the best attempt's error, with what else was tried and the config to try."""
        best = self._best
        others = (each for each in self._attempts if each is not best)
        failures = [(each.candidate, str(each.error)) for each in (best, *others)]
        return type(best.error or BrokenBase())(advice.explain(failures))

    @property
    def _best(self) -> Attempt:
        return max(self._attempts, key=lambda a: (a.passed, not a.error, a.workspace is not None))

    async def _named(self, name: str | None, candidates: Sequence[Candidate]) -> Candidate | None:
        """Return the candidate with a remembered name, which may be that of its dated form."""
        for each in (each for each in candidates if name and name.startswith(each.name)):
            chosen = each if each.name == name else await self._as_of_commit(each)
            if chosen and chosen.name == name:
                return chosen
        return None

    def _is_worth_trying(self, candidate: Candidate) -> bool:
        recipe = candidate.recipe
        for each in self._attempts:
            tried = each.candidate.recipe
            sets_up_alike = (tried.setup, tried.env) == (recipe.setup, recipe.env)
            if each.is_good or tried == recipe or (sets_up_alike and not each.workspace):
                return False
        is_late = time.monotonic() - self._began > IMPROVING_SECONDS
        has_one = any(each.is_usable for each in self._attempts)
        return not (has_one and (is_late or candidate.is_last_resort))

    async def _try(self, candidate: Candidate) -> Attempt:
        attempt = await self._run(candidate, fresh=False)
        # A snapshot from another commit may lack what this one needs.
        if attempt.error and attempt.workspace and attempt.workspace.from_cache:
            attempt = await self._run(candidate, fresh=True)
        self._attempts.append(attempt)
        return attempt

    async def _run(self, candidate: Candidate, *, fresh: bool) -> Attempt:
        try:
            workspace = await self._set_up(candidate, fresh)
        except (SetupFailed, MissingToolchain) as error:
            return Attempt(candidate, error=error)
        prover = Prover(workspace)
        try:
            await prover.check_base()
        except BrokenBase as error:
            return Attempt(candidate, workspace, prover, error=error)
        _, results = await prover.results_on_base()
        return Attempt(candidate, workspace, prover, results)
