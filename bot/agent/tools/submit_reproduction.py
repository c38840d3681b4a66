"""The `submit` tool of a run that only reproduces an issue. It keeps the test and nothing else."""

from typing import Annotated

from pydantic import StringConstraints

from bot.agent.tool_context import ToolContext
from bot.agent.tools.steps import (
    Line,
    StepNumber,
    Text,
    capture,
    count_failures,
    require_approved_plan,
)
from bot.agent.tools.toolbox import Answer, Refused
from bot.domain import Ending, Reproduction
from bot.proof.earlier_commits import EarlierCommits, Unconfirmed
from prompts import say

Rev = Annotated[str, StringConstraints(strip_whitespace=True, max_length=250, pattern=r"^\P{Cc}*$")]


class ReproductionSubmission:
    def __init__(self, context: ToolContext) -> None:
        self._context = context

    async def submit(
        self,
        title: Line,
        summary: Text,
        new_files: tuple[str, ...] = (),
        tests: tuple[str, ...] = (),
        first_bad_commit: Rev = "",
        fixed_since: Rev = "",
        steps_done: tuple[StepNumber, ...] | None = None,
    ) -> Answer:
        context = self._context
        require_approved_plan(context)
        change = await capture(context, new_files)
        tree = (await context.round_prover.split(change.tree)).test_tree
        if forbidden := await context.inspector.forbidden(tree):
            raise Refused("forbidden", findings=forbidden)
        if held := await context.dependency_to_approve(tree):
            return Answer.waiting_for(held)
        if objections := await context.round_prover.objections(tree):
            raise Refused("not_reproduced", reasons=objections, untracked=change.untracked)
        accepted = context.journal.view.reproduced
        tests = tests or (accepted.tests if accepted else ())
        earlier = EarlierCommits(context.workspace, await context.round_prover.split(tree), tests)
        base = context.workspace.base
        found = Reproduction(base=base, patch=await context.mirror.patch(base, tree))
        try:
            if fixed_since:
                failed = await earlier.confirm_fixed_since(fixed_since)
                seen: dict[str, object] = {"reproducers": failed, "fixed_since": fixed_since}
            elif flaky := context.journal.view.said_to_be_flaky:
                seen = {"tallies": await count_failures(context, tree, flaky, as_written=True)}
            else:
                red = await context.round_prover.reproduce(tree, tests)
                if red.reasons:
                    raise Refused("not_reproduced", reasons=red.reasons, untracked=change.untracked)
                seen = {"reproducers": red.reproducers}
                if first_bad_commit:
                    ids = [each.id for each in red.reproducers]
                    seen |= await self._first_bad(earlier, first_bad_commit, ids)
        except Unconfirmed as error:
            raise Refused("unconfirmed", cause=error, is_release=bool(fixed_since)) from None
        ending = Ending(
            title=title,
            summary=summary,
            steps_done=steps_done,
            tree=tree,
            reproduction=found.model_copy(update=seen),
        )
        return Answer(say("posted"), ending=ending)

    async def _first_bad(
        self, earlier: EarlierCommits, rev: str, tests: list[str]
    ) -> dict[str, object]:
        commit = await earlier.confirm_first_bad(rev, tests)
        subject = await self._context.mirror.git("log", "-1", "--format=%s", commit, "--")
        return {"first_bad_commit": commit, "first_bad_subject": subject.text}
