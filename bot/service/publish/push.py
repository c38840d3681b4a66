"""Pushing a run's work to its branch, with a proof of exactly what was pushed."""

from dataclasses import dataclass, replace

from bot import report
from bot.checks import secrets
from bot.checks.inspector import PROTECTED
from bot.domain import Check, Finding, Outcome, Proof, Work
from bot.domain.events import Pushed
from bot.domain.terms import terms_for
from bot.errors import ReprobotError
from bot.git import Mirror, PushRefused
from bot.git.merge import commits_between, has_commit, merge
from bot.github.client import NOT_ACCESSIBLE
from bot.report.github.commits import merge_message
from bot.report.wording import REVIEW_IS_STALE
from bot.run import Source, prove_commit
from bot.run.branch import Committer, Conflict, commits_of, read_commit_style
from bot.run.outcome import refusal_of
from bot.run.start import start_of
from bot.service.active_run import ActiveRun
from bot.service.publish.backport import commit_backport
from bot.service.publish.branches import Base, BaseRewritten, Branch, BranchDeleted, fork_point
from bot.service.publish.ci_hold import with_skip
from bot.service.stopping import require_still_wanted

WORKFLOWS = ".github/workflows/"
PUSH_TRIES = 4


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
    """Pushes a run's work, and proves it again if the branch or its base has moved."""

    active: ActiveRun
    source: Source
    base: Base
    branch: Branch
    hold_ci: bool

    async def land(self, outcome: Outcome) -> Outcome:
        """Push the work, and return the outcome with the branch's new commits and their proof."""
        work, start = outcome.work, self.source.head or self.source.base
        if not work:
            return await self._with_proof(outcome, start, await self._tip())
        await self._refuse_workflows(work)
        for tries_left in reversed(range(PUSH_TRIES)):
            was = await self.active.unless_stopped(self.branch.head())
            if not was and self.active.run.pull:
                raise BranchDeleted(self.branch.name)
            try:
                if landed := await self._try_push(outcome, work, was or start, was):
                    return landed
            except PushRefused as refusal:
                is_stale = not was and _is_workflow_refusal(refusal)
                if is_stale and (newer := await self._up_to_date(start)) != start:
                    start = newer
                elif await self.branch.head() == was:
                    raise
                if not tries_left:
                    raise
        raise BaseRewritten(f"`{self.base.name}` was rewritten again each time the work was moved.")

    async def _up_to_date(self, start: str) -> str:
        """Return the base's tip or, if the work builds on someone's commits, a merge with it."""
        active, mirror, tip = self.active, self.source.mirror, await self._tip()
        if not self.source.head:
            return tip
        if await mirror.is_ancestor(tip, start):
            return start
        merged = await merge(mirror, start, tip)
        if merged.conflicts:
            raise Conflict(
                f"GitHub takes a new branch only with the workflows of `{self.base.name}`, and "
                f"merging that in gives conflicts in {', '.join(merged.conflicts)}."
            )
        style = await read_commit_style(mirror, self.source.trusted, active.repo.author)
        message = merge_message(self.base.name, style)
        when = active.journal.view.started_at
        return await mirror.commit(merged.tree, [start, tip], message, active.repo.author, when)

    async def _try_push(
        self, outcome: Outcome, work: Work, onto: str, was: str | None
    ) -> Outcome | None:
        """Push the work, or return None if the base was rewritten while it was being proved."""
        active, mirror, base = self.active, self.source.mirror, self.base
        tip = await self._tip()
        if was:
            await base.require_none_removed(tip, self.branch.name, was, work.merged or was)
        if was or self.source.head or await mirror.is_ancestor(onto, tip):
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
            pushed = await self.branch.push(was or self.source.head or onto, head, was=was)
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
        head = await self._commit(outcome, work, onto, was)
        if head == onto and not was:
            raise Conflict(f"`{self.base.name}` has this change already.")
        outcome = await self._with_proof(outcome, head, tip)
        assert outcome.proof
        before = was or (onto if self.source.head else None)
        if forbidden := await self._forbidden(outcome.proof, before, work.merged, head):
            raise Forbidden(forbidden)
        return outcome, head

    async def _commit(self, outcome: Outcome, work: Work, onto: str, was: str | None) -> str:
        active, mirror, author = self.active, self.source.mirror, self.active.repo.author
        when, redact = active.journal.view.started_at, active.run_context.redact
        if active.task.goal == "backport" and not was:
            start = await start_of(active.task, self.source)
            return await commit_backport(mirror, start.picked, work, onto, author, when)
        style = await read_commit_style(mirror, self.source.trusted, author)
        messages = report.commit_messages(active.task, outcome, redact=redact, style=style)
        earlier = active.journal.view.last_push if was else None
        committer = Committer(mirror, author, when, *messages)
        return await committer.commit(work, onto, pushed=earlier.patch if earlier else None)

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
        """Return the outcome with a proof of `head`, reused only for the same change and terms."""
        active, mirror = self.active, self.source.mirror
        base, tree = await fork_point(mirror, self.base.name, tip, head), await mirror.tree(head)
        view, earlier = active.journal.view, outcome.proof
        terms = terms_for(active.task, view, base, tree, earlier.claim if earlier else None)
        proof = view.proof_of(base, tree, terms) or await active.unless_stopped(
            prove_commit(
                active.services.provider,
                replace(self.source, base=base),
                active.run_context,
                head,
                terms=terms,
                repeating=view.said_to_be_flaky,
            )
        )
        if not proof.review and (review := await self._earlier_review(outcome, tree)):
            proof = proof.with_checks(review)
        kind = "unproved" if outcome.reason else proof.verdict
        commits = await commits_of(mirror, proof, base, head)
        return outcome.model_copy(update={"kind": kind, "proof": proof, "commits": commits})

    async def _earlier_review(self, outcome: Outcome, tree: str) -> Check | None:
        """Return this run's review, or else the pull request's. Of another tree's, only weaknesses.

        A counter-example must not vanish because the change was proved again with no reviewer.
        """
        if outcome.proof and outcome.proof.review:
            return outcome.proof.review
        pull, mirror = await self.active.pull(), self.source.mirror
        if not (pull and pull.outcome.proof and (review := pull.outcome.proof.review)):
            return None
        if await has_commit(mirror, pull.head) and await mirror.tree(pull.head) == tree:
            return review
        stale = review.model_copy(update={"findings": (), "not_run": REVIEW_IS_STALE})
        return stale if stale.weaknesses else None

    async def _pushed_before_a_crash(self, work: Work, head: str) -> tuple[str, ...]:
        if self.active.journal.view.last_push:
            return ()
        commits = await commits_between(self.source.mirror, work.base, head)
        login = self.active.repo.me.login
        return tuple(commit.sha for commit in commits if login in (commit.author, commit.committer))

    async def _refuse_workflows(self, work: Work) -> None:
        mirror = self.source.mirror
        tree = await mirror.with_patch(work.base, work.whole)
        paths = await changed_workflows(mirror, work.base, tree)
        if work.merged:
            paths &= await changed_workflows(mirror, work.merged, tree)
        if paths:
            raise WorkflowsChanged(f"The change touches {', '.join(sorted(paths))}.")


async def changed_workflows(mirror: Mirror, old: str, new: str) -> set[str]:
    return {each.path for each in await mirror.changes(old, new) if each.path.startswith(WORKFLOWS)}


def _is_workflow_refusal(refusal: PushRefused) -> bool:
    """Check whether a push may have been refused because of workflow files.

    GitHub refuses a new branch whose workflows are merely older than the base's.
    """
    return "workflow" in str(refusal) or NOT_ACCESSIBLE in str(refusal)
