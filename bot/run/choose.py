"""Choosing among candidate recipes by running them."""

import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from pydantic import BaseModel

from bot.errors import ReprobotError
from bot.languages.base.results import Results
from bot.languages.file_kinds import language_of
from bot.proof import BrokenBase, Prover
from bot.recipes import advice
from bot.recipes.amendments import FAILURE, Amendment, for_date, for_failure
from bot.recipes.candidates import Candidate
from bot.store.cache import Cache
from bot.workspace import Workspace
from bot.workspace.system_packages import MissingToolchain
from bot.workspace.workspace import SetupFailed

IMPROVING_SECONDS = 300
"""How long a search may be expected to take, once it has a recipe with which most tests pass."""
SETTLING_SECONDS = 86_400
"""How long a recipe is remembered if it was chosen because another could not be set up."""
_MOST_AMENDMENTS = 4
_TOLERATED = 0.03
"""The share of tests that may fail, or lack a package, with no search for a better recipe."""
_LACKS_A_PACKAGE = re.compile(
    r"not (installed|available|found)|could not import|no module|import ?error|missing|install",
    re.IGNORECASE,
)
_NEEDS_THE_NETWORK = re.compile(
    r"name resolution|NameResolution|EAI_AGAIN|\bENOTFOUND|[Nn]etwork is unreachable|ProxyError"
)
"""Failures that no other recipe would avoid."""


@dataclass(frozen=True)
class TriedRecipe:
    """A candidate, with how its set-up and base's tests went."""

    candidate: Candidate
    workspace: Workspace | None = None
    """The candidate's workspace, or None if its set-up failed."""
    prover: Prover | None = None
    results: Results = field(default_factory=Results)
    error: ReprobotError | None = None

    @property
    def passed(self) -> int:
        return len(self.results.having("passed"))

    @property
    def complaints(self) -> str:
        """The text of the error, and of what kept tests from loading."""
        return "\n".join([str(self.error or ""), *(e.message for e in self.results.load_errors)])

    def progress(self) -> tuple[int, bool, bool, int]:
        """Rank this try. Of those that fail alike, the most remedied has the fewest faults."""
        remedies = [each for each in self.candidate.amendments if each.source == FAILURE]
        return (
            self.passed,
            not self.error,
            self.workspace is not None,
            len(remedies) * bool(self.error),
        )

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
        failed = self.results.having("failed")
        faults = len(lacking) + sum(not _NEEDS_THE_NETWORK.search(test.message) for test in failed)
        # A small suite in a second language could fail altogether within that share.
        failing, passing = (
            Counter(language_of(test.file) for test in self.results.having(status))
            for status in ("failed", "passed")
        )
        is_broken = self.error or self.results.load_errors or failing - passing
        return bool(self.passed) and not is_broken and faults <= _TOLERATED * self.passed


class _Choice(BaseModel):
    name: str
    amendments: tuple[Amendment, ...]
    until: float | None
    """When to search again, if a better candidate's set-up failed: that may not last."""


class Chooser:
    """Tries candidates until one is good, and remembers the best for later runs."""

    def __init__(
        self,
        set_up: Callable[[Candidate, bool], Awaitable[Workspace]],
        day: date,
        prover_for: Callable[[Workspace], Prover],
    ) -> None:
        """Start a search. No package that base was tested with was released after `day`."""
        self._set_up = set_up
        self._day = day
        self._prover_for = prover_for
        self._tried: list[TriedRecipe] = []
        self._began = time.monotonic()

    async def choose(
        self,
        candidates: Sequence[Candidate],
        cache: Cache,
        repository: str,
        *,
        remember: bool = True,
    ) -> TriedRecipe:
        """Return the recipe with which most tests pass, or else the one that got furthest."""
        key = f"choice {repository} {[each.recipe for each in candidates]}"
        if last := _remembered(await cache.get(key), candidates):
            tried = await self._try(last)
            if not tried.error and tried.workspace and tried.workspace.from_cache:
                return tried
        for candidate in candidates:
            await self._try_with_remedies(candidate)
        best = self._best.candidate
        if self._best.error or self._best.results != Results():  # else there are no tests to repair
            dated = for_date(best.config, best.recipe, self._day)
            await self._try_with_remedies(best.amended(dated))
        if remember and not self._best.error:
            await cache.put(key, self._choice().model_dump_json())
        return self._best

    def failure(self) -> ReprobotError:
        """Return the best recipe's error, with what else was tried and the config to try."""
        best = self._best
        others = (each for each in self._tried if each is not best)
        failures = [(each.candidate, str(each.error)) for each in (best, *others)]
        return type(best.error or BrokenBase())(advice.explain(failures))

    @property
    def _best(self) -> TriedRecipe:
        return max(self._tried, key=TriedRecipe.progress)

    def _choice(self) -> _Choice:
        chosen = self._best.candidate
        has_settled = any(
            not each.workspace and each.candidate.name != chosen.name for each in self._tried
        )
        until = time.time() + SETTLING_SECONDS if has_settled else None
        return _Choice(name=chosen.name, amendments=chosen.amendments, until=until)

    async def _try_with_remedies(self, candidate: Candidate | None) -> None:
        """Try a candidate, and then again with whatever each failure asks for."""
        while candidate and self._is_worth_trying(candidate):
            tried = await self._try(candidate)
            remedy = for_failure(tried.complaints, candidate.paths)
            is_hopeless = len(candidate.amendments) == _MOST_AMENDMENTS
            candidate = None if is_hopeless else candidate.amended(remedy)

    def _is_worth_trying(self, candidate: Candidate) -> bool:
        recipe = candidate.recipe
        for each in self._tried:
            earlier = each.candidate.recipe
            sets_up_alike = (earlier.setup, earlier.env) == (recipe.setup, recipe.env)
            if each.is_good or earlier == recipe or (sets_up_alike and not each.workspace):
                return False
        spent = time.monotonic() - self._began
        is_late = spent + spent / max(len(self._tried), 1) > IMPROVING_SECONDS
        has_one = any(each.is_usable for each in self._tried)
        return not (has_one and (is_late or candidate.is_last_resort))

    async def _try(self, candidate: Candidate) -> TriedRecipe:
        tried = await self._run(candidate, fresh=False)
        # A snapshot from another commit may lack what this one needs.
        of_base = tried.workspace and (tried.workspace.previous or tried.workspace)
        if tried.error and of_base and of_base.from_cache:
            tried = await self._run(candidate, fresh=True)
        self._tried.append(tried)
        return tried

    async def _run(self, candidate: Candidate, *, fresh: bool) -> TriedRecipe:
        try:
            workspace = await self._set_up(candidate, fresh)
        except (SetupFailed, MissingToolchain) as error:
            return TriedRecipe(candidate, error=error)
        tried = await self._test(candidate, workspace)
        if (
            tried.error
            and workspace.previous
            and not (tried.prover and tried.prover.already_failing)
        ):
            # Base's tests do not even start with its own versions, so every tree gets the new ones.
            return await self._test(candidate, replace(workspace, previous=None))
        return tried

    async def _test(self, candidate: Candidate, workspace: Workspace) -> TriedRecipe:
        prover = self._prover_for(workspace)
        try:
            await prover.check_base()
        except BrokenBase as error:
            return TriedRecipe(candidate, workspace, prover, error=error)
        _, results = await prover.results_on_base()
        return TriedRecipe(candidate, workspace, prover, results)


def _remembered(stored: str | None, candidates: Sequence[Candidate]) -> Candidate | None:
    choice = _Choice.model_validate_json(stored) if stored else None
    if not choice or (choice.until and choice.until < time.time()):
        return None
    return amended(candidates, choice.name, choice.amendments)


def amended(
    candidates: Sequence[Candidate], name: str, amendments: Sequence[Amendment]
) -> Candidate | None:
    """Return the candidate of this name with these amendments, if there is one."""
    candidate = next((each for each in candidates if each.name == name), None)
    for amendment in amendments:
        candidate = candidate and candidate.amended(amendment)
    return candidate
