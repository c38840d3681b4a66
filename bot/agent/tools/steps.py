"""The tools that move a run along. Their results are what holds the model to the order."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field, StringConstraints

from bot.agent.budget import since_last_end
from bot.agent.draft import Draft
from bot.agent.tools.toolbox import Answer, Refused
from bot.domain import Ending, Plan, Proof, Reason
from bot.events import Planned, Proved, Reproduced, Stage, StageBegan
from bot.proof import Prover
from bot.workspace import BadChange, Capture, Workspace
from prompts import say

PROOF_TRIES = 4

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=250)]


class Steps:
    def __init__(self, workspace: Workspace, prover: Prover, draft: Draft) -> None:
        self._workspace = workspace
        self._journal = workspace.journal
        self._prover = prover
        self._draft = draft

    async def plan(
        self,
        steps: Annotated[list[Line], Field(min_length=1, max_length=20)],
        done: Annotated[int, Field(ge=0)] = 0,
    ) -> Answer:
        first = self._journal.last(Planned) is None
        plan = Plan(steps=tuple(map(self._journal.redact, steps)), done=min(done, len(steps)))
        await self._journal.append(Planned(plan=plan))
        if first:
            await self._begin("reproduce")
        return Answer(say("planned", plan=plan))

    async def reproduce(self, files: tuple[str, ...], tests: tuple[str, ...] = ()) -> Answer:
        if not self._journal.last(Planned):
            raise Refused("plan_first")
        change = await self._capture(files)
        red = await self._prover.reproduce(change.tree, tests)
        if red.reasons:
            raise Refused("not_reproduced", reasons=red.reasons, untracked=change.untracked)
        split = await self._prover.split(change.tree)
        await self._journal.append(
            Reproduced(
                files=files, tests=tests, test_tree=split.test_tree, reproducers=red.reproducers
            )
        )
        await self._begin("fix")
        not_tests = [path for path in files if path in (*split.source, *split.build, *split.docs)]
        return Answer(say("reproduced", reproducers=red.reproducers, not_tests=not_tests))

    async def submit(
        self, title: Line, summary: Text, new_files: tuple[str, ...] = (), no_test_reason: str = ""
    ) -> Answer:
        change = await self._capture(new_files)
        if change.tree == await self._workspace.mirror.tree(self._workspace.base):
            raise Refused("nothing_changed", untracked=change.untracked)
        if self._journal.last(Reproduced) or not no_test_reason.strip():
            await self._require_reproduction(change.tree)

        earlier = [e for e in since_last_end(self._journal.events) if isinstance(e, Proved)]
        proof = await self._prove(change.tree, new_files)
        untestable = bool(no_test_reason.strip()) and {r.code for r in proof.reasons} == {"not_red"}
        insists = bool(earlier) and earlier[-1].tree == change.tree
        tries = PROOF_TRIES - len(earlier) - 1
        if proof.verdict == "unproved" and not (untestable or insists or tries <= 0):
            await self._begin("fix")
            raise Refused(
                "not_proved", reasons=proof.reasons, untracked=change.untracked, tries=tries
            )
        reason = Reason(code="no_test", detail=no_test_reason) if untestable else None
        ending = Ending(reason=reason, title=title, summary=summary, tree=change.tree)
        return Answer(say("accepted", verdict=proof.verdict), ending=ending)

    async def ask(self, question: Text) -> Answer:
        return Answer(say("posted"), ending=Ending(reason=Reason(code="question", detail=question)))

    async def give_up(self, reason: Text) -> Answer:
        return Answer(say("posted"), ending=Ending(reason=Reason(code="gave_up", detail=reason)))

    async def _require_reproduction(self, tree: str) -> None:
        reproduced = self._journal.last(Reproduced)
        if not reproduced:
            raise Refused("reproduce_first")
        split = await self._prover.split(tree)
        edits = await self._workspace.mirror.changes(reproduced.test_tree, split.test_tree)
        # With no tests left there is nothing to reproduce again, and the proof will say so.
        if edits and split.tests:
            raise Refused("reproduce_again", paths=[edit.path for edit in edits])

    async def _prove(self, tree: str, new_files: tuple[str, ...]) -> Proof:
        await self._begin("prove")
        proof = await self._prover.prove(tree)
        await self._journal.append(Proved(tree=tree, proof=proof, files=new_files))
        return proof

    async def _capture(self, new_files: Iterable[str]) -> Capture:
        try:
            return await self._draft.capture(new_files)
        except BadChange as error:
            raise Refused("cannot_capture", cause=error) from None

    async def _begin(self, stage: Stage) -> None:
        await self._journal.append(StageBegan(stage=stage))
