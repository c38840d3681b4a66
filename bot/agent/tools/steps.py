"""The `plan`, `reproduce`, `ask` and `give_up` tools. Their results enforce the order of steps."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field, StringConstraints

from bot.agent.tool_context import ToolContext
from bot.agent.tools.toolbox import Answer, Refused
from bot.domain import Ending, Plan, Reason, Tally
from bot.domain.events import Planned, Reproduced
from bot.git import BadChange
from bot.proof import NoResult
from bot.workspace import Capture
from prompts import say

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=250)]
StepNumber = Annotated[int, Field(ge=1)]


class Steps:
    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self._journal = context.journal

    async def plan(
        self,
        steps: Annotated[list[Line], Field(min_length=1, max_length=20)],
        done: Annotated[int, Field(ge=0)] = 0,
    ) -> Answer:
        first = self._journal.view.plan is None
        plan = Plan(steps=tuple(map(self._context.redact, steps)), done=min(done, len(steps)))
        await self._journal.append(Planned(plan=plan))
        if first:
            await self._context.begin("fix" if self._journal.view.reproduced else "reproduce")
        if held := self._context.plan_to_approve():
            return Answer.waiting_for(held)
        return Answer(say("planned", plan=plan))

    async def reproduce(
        self, files: tuple[str, ...], tests: tuple[str, ...] = (), flaky: bool = False
    ) -> Answer:
        context = self._context
        if not (self._journal.view.plan or context.task.has_pull_request):
            raise Refused("plan_first")
        require_approved_plan(context)
        change = await capture(context, files)
        if held := await context.dependency_to_approve(change.tree):
            return Answer.waiting_for(held)
        if flaky:
            return await self._reproduce_flaky(change.tree, files, tests)
        red = await context.red_prover.reproduce(change.tree, tests)
        if red.reasons:
            raise Refused("not_reproduced", reasons=red.reasons, untracked=change.untracked)
        split = await context.red_prover.split(change.tree)
        await self._journal.append(
            Reproduced(
                files=files, tests=tests, test_tree=split.test_tree, reproducers=red.reproducers
            )
        )
        await context.begin("fix")
        product = {*split.source, *split.build, *split.docs} - {*split.tests}
        not_tests = [path for path in files if path in product]
        goal = context.task.goal
        return Answer(
            say("reproduced", reproducers=red.reproducers, not_tests=not_tests, goal=goal)
        )

    async def _reproduce_flaky(
        self, tree: str, files: tuple[str, ...], tests: tuple[str, ...]
    ) -> Answer:
        if not tests:
            raise Refused("name_the_flaky_test")
        tallies = await count_failures(self._context, tree, tests)
        split = await self._context.red_prover.split(tree)
        await self._journal.append(
            Reproduced(
                files=files, tests=tests, test_tree=split.test_tree, reproducers=(), flaky=tests
            )
        )
        await self._context.begin("fix")
        return Answer(say("counted", tallies=tallies, goal=self._context.task.goal))

    async def ask(self, question: Text) -> Answer:
        return Answer(say("posted"), ending=Ending(reason=Reason(code="question", detail=question)))

    async def give_up(
        self, reason: Text, steps_done: tuple[StepNumber, ...] | None = None
    ) -> Answer:
        ending = Ending(reason=Reason(code="gave_up", detail=reason), steps_done=steps_done)
        return Answer(say("posted"), ending=ending)


async def count_failures(
    context: ToolContext, tree: str, tests: tuple[str, ...], *, as_written: bool = False
) -> tuple[Tally, ...]:
    """Return how often flaky tests fail without a fix. Raises Refused if they never do."""
    try:
        tallies = await context.red_prover.count_failures(tree, tests, as_written=as_written)
    except NoResult as error:
        raise Refused("error", cause=error) from None
    if not any(each.failed_before for each in tallies):
        raise Refused("never_failed", tallies=tallies)
    return tallies


async def reproduce_with_own_tests(context: ToolContext, tree: str) -> Reproduced | None:
    """Record a reproduction if this round changes no test, and the pull request's own tests fail.

    They were written in an earlier round, or by a reviewer, so the model need not point them out.
    """
    if not context.task.has_pull_request:
        return None
    split = await context.round_prover.split(tree)
    for module in () if split.tests else (await context.pr_prover.split(tree)).modules:
        red = await context.round_prover.reproduce(tree, [module])
        if not red.reasons:
            reproduced = Reproduced(
                files=(), tests=(module,), test_tree=split.test_tree, reproducers=red.reproducers
            )
            await context.journal.append(reproduced)
            return reproduced
    return None


async def reproduce_with_earlier_test(context: ToolContext, tree: str) -> Reproduced | None:
    """Record a reproduction if the tests that an earlier run reproduced the issue with fail."""
    earlier = context.task.earlier_test
    if not earlier or context.task.has_pull_request:
        return None
    tests = tuple(each.id for each in earlier.reproduction.reproducers)
    red = await context.round_prover.reproduce(tree, tests)
    if red.reasons:
        return None
    test_tree = (await context.round_prover.split(tree)).test_tree
    reproduced = Reproduced(files=(), tests=tests, test_tree=test_tree, reproducers=red.reproducers)
    await context.journal.append(reproduced)
    return reproduced


async def give_up(reason: Text) -> Answer:
    """End a conversation that has no plan, such as the search for a recipe."""
    return Answer(say("posted"), ending=Ending(reason=Reason(code="gave_up", detail=reason)))


def require_approved_plan(context: ToolContext) -> None:
    if context.plan_to_approve():
        raise Refused("plan_not_approved")


async def capture(context: ToolContext, new_files: Iterable[str]) -> Capture:
    try:
        return await context.working_copy.capture(new_files)
    except BadChange as error:
        raise Refused("error", cause=error) from None
