"""Running a tree's tests, each time in a fresh checkout, and remembering what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.proof import wording
from bot.proof.comparison import Comparison
from bot.proof.results import EVERYTHING, Limits, NoResult, Results, Selection
from bot.proof.runners import Runner
from bot.text import clip, printable
from bot.workspace import Workspace

_DEATHS = 5


@dataclass(frozen=True)
class Subject:
    tree: str
    name: str
    """What the command log and the reasons call it."""


class Trials:
    def __init__(self, workspace: Workspace, runners: Sequence[Runner], limits: Limits) -> None:
        self._workspace = workspace
        self._runners = runners
        self._limits = limits
        self._memory: dict[tuple[str, Selection, int], Results] = {}

    async def run(
        self, subject: Subject, selection: Selection = EVERYTHING, *, repeat: int = 0
    ) -> Results:
        """Asking again gives the same results, unless with another `repeat`. Raises NoResult."""
        key = (subject.tree, selection, repeat)
        if key not in self._memory:
            extent = "tests" if selection.names is None else "chosen tests"
            purpose = f"{extent} {subject.name}{', again' if repeat else ''}"
            results = Results()
            try:
                for runner in self._runners_of(selection):
                    results += await self._run_suite(runner, subject.tree, selection, purpose)
            except NoResult as error:
                cause = self._workspace.journal.redact(printable(str(error)))
                raise NoResult(f"The {extent} {subject.name} gave no result: {cause}") from None
            self._memory[key] = results
        return self._memory[key]

    async def compare(self, before: Subject, after: Subject, asked: frozenset[str]) -> Comparison:
        """Run the tests in question again, until it is clear how each behaves on each side."""
        comparison = Comparison.start(await self.run(before), await self.run(after), asked)
        while step := comparison.next_run():
            side, extent = step
            subject, runs = before if side == "before" else after, comparison.runs(side)
            if extent == "whole":
                results = await self.run(subject, repeat=len(runs.whole))
            else:
                results = await self.run(subject, Selection(asked), repeat=len(runs.alone) + 1)
            comparison = comparison.adding(side, extent, results)
        return comparison

    def _runners_of(self, selection: Selection) -> Sequence[Runner]:
        """Those in whose folders the tests are. Any of them might run one that is elsewhere."""
        names = selection.names or ()
        owned = [{name for name in names if runner.owns(name)} for runner in self._runners]
        if not names or set().union(*owned) != names:
            return self._runners
        return [runner for runner, own in zip(self._runners, owned, strict=True) if own]

    async def _run_suite(
        self, runner: Runner, tree: str, selection: Selection, purpose: str
    ) -> Results:
        """A test that kills the runner has failed, and must not hide those that come after it."""
        results, fatal = Results(), []
        for _ in range(_DEATHS):
            rest = replace(selection, done=frozenset(results.tests))
            part = await self._run_once(runner, tree, rest, purpose)
            results += part
            if part.died_in is None:
                return results
            fatal.append(part.died_in)
        raise NoResult(wording.listing("one test after another kills the runner:", fatal))

    async def _run_once(
        self, runner: Runner, tree: str, selection: Selection, purpose: str
    ) -> Results:
        if selection.done:
            purpose += ", the rest after a crash"
        async with self._workspace.checkout(tree) as checkout:
            if failure := await checkout.build():
                how = "timed out" if failure.timed_out else f"exited with {failure.exit_code}"
                raise NoResult(f"the build {how}.\n{clip(failure.output.strip(), 2_000)}")
            return await runner.run(checkout, selection, self._limits, purpose)
