"""Running a reviewer's test on both sides of a change, to confirm an objection or refuse it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from bot.agent.review.broken import fault_of
from bot.agent.tools.toolbox import Refused
from bot.domain import COUNTER_EXAMPLE, REVIEW, Check, CounterExample, Finding, OnBase, Weakness
from bot.git import BadChange, Entry
from bot.languages.base.results import NoResult, Result, Results, Selection, TimeLimits, is_under
from bot.languages.base.trees import load_diff
from bot.languages.runners import runners_for
from bot.proof import tampering, wording
from bot.proof.running.trials import NamedTree, TreeTester
from bot.proof.split import classify
from bot.text import clip, printable
from bot.workspace import Workspace
from prompts import say

_WITH_THE_CHANGE = "of the reviewer, with the change"


@dataclass(frozen=True)
class Confirmation:
    """The tests of a file that failed twice with the change, and how they do without it."""

    failures: Sequence[Result]
    on_base: OnBase


class CounterExamples:
    """Runs files of tests on top of one tree, each time in a fresh checkout."""

    def __init__(self, workspace: Workspace, tree: str) -> None:
        self._workspace = workspace
        self._mirror = workspace.mirror
        self._tree = tree
        self._runners = runners_for(workspace.recipe, workspace.redact)
        self._trials = TreeTester(workspace, self._runners, TimeLimits())

    async def confirm(self, file: str, code: str) -> Confirmation:
        """Run a new file of tests on both sides. Raises Refused if it shows nothing."""
        try:
            await self._require_only_tests(file, code)
            failures = await self._failures(file, code)
        except (BadChange, NoResult) as error:
            raise Refused("not_confirmed", causes=[str(error)]) from None
        return Confirmation(failures, await self._on_base(file, code, failures))

    async def recheck(self, but: Sequence[CounterExample] = ()) -> Check:
        """Run the confirmed counter-examples again, and return those that do not pass."""
        confirmed = self._workspace.run_context.journal.view.counter_examples
        earlier = {example.code: example for example in confirmed}
        for example in but:
            earlier.pop(example.code, None)
        return merged(*[await self._run_again(example) for example in earlier.values()])

    async def _require_only_tests(self, file: str, code: str) -> None:
        """Refuse all but a new file of tests, which can be added to any later tree as well."""

        def reads(path: str, entry: Entry) -> bool:
            return tampering.reads(path, entry) or any(each.reads(path) for each in self._runners)

        tree = await self._with(self._tree, file, code)
        diff = await load_diff(self._mirror, self._tree, tree, reads)
        kinds = await asyncio.to_thread(classify, diff, self._runners, diff.base)
        if file in diff.base or kinds != {file: "module"}:
            raise Refused("not_a_new_test_file", path=file, exists=file in diff.base)
        sources = self._workspace.recipe.command_files
        if reasons := tampering.check_tampering(diff, kinds, self._runners, sources):
            raise Refused("not_confirmed", causes=[reason.detail for reason in reasons])

    async def _failures(self, file: str, code: str) -> list[Result]:
        """Return the tests that fail twice, and not through a fault of theirs. Raises Refused."""
        first = await self._run(self._tree, file, code, _WITH_THE_CHANGE)
        own = [t for t in first.tests.values() if t.file == file or is_under(t.id, file)]
        failed = [test for test in own if test.status == "failed"]
        faults = [await asyncio.to_thread(fault_of, test, file, code) for test in failed]
        if not failed or any(faults):
            causes = [*filter(None, faults)] or [
                *(wording.describe_outcome(test.id, first) for test in own),
                *map(wording.unloadable, first.load_errors),
            ]
            raise Refused("not_confirmed", causes=causes or [f"no test in {file} is run"])
        second = await self._run(self._tree, file, code, _WITH_THE_CHANGE, repeat=1)
        if twice := [test for test in failed if second.status(test.id) == "failed"]:
            return twice
        raise Refused("not_confirmed", causes=[f"{test.id} failed only once" for test in failed])

    async def _on_base(self, file: str, code: str, tests: Sequence[Result]) -> OnBase:
        try:
            results = await self._run(self._workspace.base, file, code, "of the reviewer, on base")
        except (BadChange, NoResult):
            return "does not run"
        statuses = {results.status(test.id) for test in tests}
        if "passed" in statuses:
            return "passes"
        return "fails" if "failed" in statuses else "does not run"

    async def _run_again(self, example: CounterExample) -> Check:
        """Return a weakness if the example still fails, or an opinion if it no longer runs."""
        try:
            results = await self._run(self._tree, example.file, example.code, _WITH_THE_CHANGE)
        except BadChange:
            results = Results()
        except NoResult as error:  # a change that makes it hang has not made it pass
            test = example.tests[0]
            results = Results.of([Result(test, "failed", example.file, test, str(error))])
        if failures := [test for test in results.having("failed") if test.id in example.tests]:
            return as_check(example, failures, is_again=True)
        if all(results.status(test) == "passed" for test in example.tests):
            return Check(name=REVIEW)
        outcome = wording.describe_outcome(example.tests[0], results)
        message = say("no_longer_runs", example=example, outcome=clip(outcome, 600))
        return Check.of(REVIEW, [(example.objection.path, example.objection.line, message)])

    async def _run(self, tree: str, file: str, code: str, side: str, repeat: int = 0) -> Results:
        subject = NamedTree(await self._with(tree, file, code), side)
        return await self._trials.run(subject, Selection(frozenset([file])), repeat=repeat)

    async def _with(self, tree: str, file: str, code: str) -> str:
        entry = Entry("100644", await self._mirror.store(code.encode()))
        return await self._mirror.with_entries(tree, {file: entry})


def as_check(
    example: CounterExample, failures: Sequence[Result], *, is_again: bool = False
) -> Check:
    """Return a failing counter-example as a finding, with its code, and as a weakness."""
    message = printable(say("confirmed", example=example, failures=failures, is_again=is_again))
    finding = Finding(
        check=COUNTER_EXAMPLE,
        path=example.objection.path,
        line=example.objection.line,
        message=message,
    )
    weakness = Weakness(code=COUNTER_EXAMPLE, detail=say("weakened", example=example))
    return Check(name=REVIEW, findings=(finding,), weaknesses=(weakness,))


def merged(*checks: Check) -> Check:
    """Return the parts of a review as one check, with the confirmed findings first."""
    findings = (finding for check in checks for finding in check.findings)
    return Check(
        name=REVIEW,
        findings=tuple(sorted(findings, key=lambda finding: finding.check != COUNTER_EXAMPLE)),
        not_run="".join(check.not_run for check in checks),
        weaknesses=tuple(weakness for check in checks for weakness in check.weaknesses),
    )
