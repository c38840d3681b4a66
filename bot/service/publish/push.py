"""Pushing a run's work to its branch, and proving it again if the branch or its base has moved."""

from dataclasses import dataclass, replace

from bot import report
from bot.checks import secrets
from bot.checks.inspector import PROTECTED
from bot.domain import REVIEW, Finding, Outcome, Proof, Work
from bot.domain.events import Pushed
from bot.errors import ReprobotError
from bot.git import PushRefused
from bot.git.merge import commits_between, merge
from bot.github.client import NOT_ACCESSIBLE
from bot.run import Source, prove_commit
from bot.run.branch import Committer, Conflict, commits_of
from bot.run.outcome import refusal_of
from bot.service.active_run import ActiveRun
from bot.service.publish.branches import Base, BaseRewritten, Branch, BranchDeleted, fork_point
from bot.service.publish.ci_hold import with_skip
from bot.service.stopping import require_still_wanted

WORKFLOWS = ".github/workflows/"
TRIES = 4


class WorkflowsChanged(ReprobotError):
    code = "workflow_files"


class Forbidden(ReprobotError):
    """The change holds a secret, or touches a protected path."""

    def __init__(self, findings: list[Finding]) -> None:
        reason = refusal_of(findings)
        super().__init__(reason.detail)
        self.code = reason.code


@dataclass(frozen=True)
class BranchPush:
    active: ActiveRun
    source: Source
    base: Base
    branch: Branch
    hold_ci: bool

    async def land(self, outcome: Outcome) -> Outcome:
        """Push the work, and return the outcome with the branch's new commits and their proof."""
        work, start = outcome.work, self.source.base
        if not work:
            return await self._with_proof(outcome, self.source.head or start, await self._tip())
        await self._refuse_workflows(work)
        for tries_left in reversed(range(TRIES)):
            was = await self.active.unless_stopped(self.branch.head())
            if not was and self.active.run.pull:
                raise BranchDeleted(self.branch.name)
            try:
                if landed := await self._try_push(outcome, work, was or start, was):
                    return landed
            except PushRefused as refusal:
                is_stale = not was and _is_workflow_refusal(refusal)
                if is_stale and (tip := await self._tip()) != start:
                    start = tip
                elif await self.branch.head() == was:
                    raise
                if not tries_left:
                    raise
        raise BaseRewritten(f"`{self.base.name}` was rewritten again each time the work was moved.")

    async def _try_push(
        self, outcome: Outcome, work: Work, onto: str, was: str | None
    ) -> Outcome | None:
        """Push the work, or return None if the base was rewritten while it was being proved."""
        active, mirror, base = self.active, self.source.mirror, self.base
        tip = await self._tip()
        if was:
            await base.require_none_removed(tip, self.branch.name, was, work.merged or was)
        if was or await mirror.is_ancestor(onto, tip):
            outcome, head = await self._commit_and_prove(outcome, work, onto, was, tip)
        else:
            onto = tip
            outcome, head = await self._move_to_new_base(outcome, work, tip)

        if head == onto:
            pushed = await self._pushed_before_a_crash(work, head)
        else:
            await require_still_wanted(active)  # a proof can take a long time
            if await base.removed(await self._tip(), head):
                return None
            head = await with_skip(mirror, onto, head, active.repo.author) if self.hold_ci else head
            pushed = await self.branch.push(onto, head, was=was)
            head = pushed[-1]
        if pushed:
            await active.journal.append(Pushed(patch=work.whole, commits=pushed))
        tip = await base.tip()
        await base.require_none_removed(tip, self.branch.name, head)
        return await self._with_proof(outcome, head, tip)

    async def _tip(self) -> str:
        """Fetch the base before the push, when a stop can still end the run cleanly."""
        return await self.active.unless_stopped(self.base.tip())

    async def _move_to_new_base(
        self, outcome: Outcome, work: Work, tip: str
    ) -> tuple[Outcome, str]:
        """Commit the work on the tip of a rewritten base, and prove it there."""
        try:
            return await self._commit_and_prove(outcome, work, tip, None, tip)
        except (Conflict, Forbidden) as error:
            why = (
                str(error)
                if isinstance(error, Conflict)
                else f"It fails the check for {error.code}: {error}."
            )
            raise BaseRewritten(
                f"The work could not be moved onto the new `{self.base.name}`, so nothing was "
                f"pushed. {why}"
            ) from None

    async def _commit_and_prove(
        self, outcome: Outcome, work: Work, onto: str, was: str | None, tip: str
    ) -> tuple[Outcome, str]:
        active = self.active
        messages = report.commit_messages(active.task, outcome, redact=active.run_context.redact)
        when = active.journal.view.started_at
        committer = Committer(self.source.mirror, active.repo.author, when, *messages)
        earlier = active.journal.view.last_push if was else None
        head = await committer.commit(work, onto, pushed=earlier.patch if earlier else None)
        if head == onto and not was:
            raise Conflict(f"`{self.base.name}` has this change already.")
        outcome = await self._with_proof(outcome, head, tip)
        assert outcome.proof
        if forbidden := await self._forbidden(outcome.proof, was, work.merged, head):
            raise Forbidden(forbidden)
        return outcome, head

    async def _forbidden(
        self, proof: Proof, was: str | None, merged: str | None, head: str
    ) -> list[Finding]:
        """Return the findings that block a push, except those that the branch already has."""
        mirror = self.source.mirror
        found = [
            finding for finding in proof.findings if finding.check in (secrets.NAME, PROTECTED)
        ]
        if not found or not was:
            return found
        before = (await merge(mirror, was, merged)).tree if merged else was
        changed = {change.path for change in await mirror.changes(before, head)}

        async def is_new(finding: Finding) -> bool:
            old = await mirror.read(before, finding.path) or b""
            new = await mirror.read(head, finding.path) or b""
            lines = new.split(b"\n")[finding.line - 1 : finding.line]
            return not lines or lines[0] not in old.split(b"\n")

        return [each for each in found if each.path in changed and await is_new(each)]

    async def _with_proof(self, outcome: Outcome, head: str, tip: str) -> Outcome:
        """Return the outcome with a proof of `head`, reused only for the same base and tree."""
        active, mirror = self.active, self.source.mirror
        base, tree = await fork_point(mirror, self.base.name, tip, head), await mirror.tree(head)
        proof = active.journal.view.proof_of(base, tree) or await active.unless_stopped(
            prove_commit(
                active.services.provider,
                replace(self.source, base=base),
                active.run_context,
                head,
                repeating=active.journal.view.said_to_be_flaky,
            )
        )
        if outcome.proof and not any(check.name == REVIEW for check in proof.checks):
            proof = proof.with_checks(*(c for c in outcome.proof.checks if c.name == REVIEW))
        kind = "unproved" if outcome.reason else proof.verdict
        commits = await commits_of(mirror, proof, base, head)
        return outcome.model_copy(update={"kind": kind, "proof": proof, "commits": commits})

    async def _pushed_before_a_crash(self, work: Work, head: str) -> tuple[str, ...]:
        if self.active.journal.view.last_push:
            return ()
        commits = await commits_between(self.source.mirror, work.base, head)
        return tuple(commit.sha for commit in commits if commit.author == self.active.repo.me.login)

    async def _refuse_workflows(self, work: Work) -> None:
        mirror = self.source.mirror
        tree = await mirror.with_patch(work.base, work.whole)
        paths = {change.path for change in await mirror.changes(work.base, tree)}
        if work.merged:
            paths &= {change.path for change in await mirror.changes(work.merged, tree)}
        if workflows := sorted(path for path in paths if path.startswith(WORKFLOWS)):
            raise WorkflowsChanged(f"The change touches {', '.join(workflows)}.")


def _is_workflow_refusal(refusal: PushRefused) -> bool:
    """Check whether a push may have been refused because of workflow files.

    GitHub refuses a new branch whose workflows are merely older than the base's.
    """
    return "workflow" in str(refusal) or NOT_ACCESSIBLE in str(refusal)
