"""Publishing an outcome: the branch, the pull request and the replies. Every step is idempotent."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bot import report
from bot.checks import secrets
from bot.checks.inspector import PROTECTED
from bot.config import Config
from bot.domain import Check, Finding, Outcome, Proof, Reason, Work
from bot.domain.events import Published, Pushed
from bot.domain.terms import named_claim, terms_for
from bot.errors import ReprobotError
from bot.git import Mirror, PushRefused
from bot.git.merge import commits_between, has_commit, merge
from bot.github.api.pulls import Pulls
from bot.github.api.repository import marked
from bot.github.api.rules import Rules, closed_to_pull_requests, read_rules
from bot.github.client import NOT_ACCESSIBLE
from bot.github.transport import unless_refused
from bot.report.github.commits import merge_message
from bot.report.wording import CI_CANNOT_BE_HELD, REVIEW_IS_STALE
from bot.run import Source, prove_commit
from bot.run.branch import Committer, Conflict, branch_for, commits_of, read_commit_style
from bot.run.outcome import refusal_of
from bot.run.start import start_of
from bot.service.active_run import ActiveRun
from bot.service.publish.backport import commit_backport
from bot.service.publish.branches import Base, BaseRewritten, Branch, BranchDeleted, fork_point
from bot.service.publish.check_run import report_verdict
from bot.service.publish.ci_hold import holds_ci, with_skip
from bot.service.publish.description import describe
from bot.service.publish.replies import answer_threads
from bot.service.publish.skip_ci import find_unheld_ci
from bot.service.publish.title import new_title, retitle
from bot.service.stopping import require_still_wanted
from bot.service.stored_runs import rounds_of
from bot.store import Journal, Pull, Run

APPROVE_PUSH = "approve_push"
WORKFLOWS = ".github/workflows/"
PUSH_TRIES = 4


class ForbiddenByRules(ReprobotError):
    code = "repository_rules"


class WorkflowsChanged(ReprobotError):
    code = "workflow_files"


class TheirWorkflowsChanged(ReprobotError):
    code = "their_workflows"


class Forbidden(ReprobotError):
    """The change holds a secret, or touches a protected path."""

    def __init__(self, findings: list[Finding]) -> None:
        reason = refusal_of(findings)
        super().__init__(reason.detail)
        self.code = reason.code


@dataclass(frozen=True)
class Publication:
    """A run whose branches have been fetched, and the publishing of its work."""

    active: ActiveRun
    source: Source
    into: str
    """The name of the base branch."""
    config: Config

    async def require_possible(self) -> None:
        """Raise now, before any money is spent, if the run's work could not be published."""
        active = self.active
        if active.task.other_pull and not active.task.has_pull_request:
            await self._refuse_their_workflows()
        name = await self._branch_name()
        rules = await read_rules(active.repo, name, self.into)
        branch = self._branch(name, rules)
        head = await branch.head() if active.run.branch else None
        obstacles = await closed_to_pull_requests(active.repo)
        if not head or not active.journal.view.last_push:
            obstacles += rules.obstacles(
                active.repo.author.email,
                signed=branch.signed,
                exists=head is not None,
                merges=active.task.goal == "merge",
            )
        if obstacles:
            raise ForbiddenByRules(" ".join(obstacles))
        if head:
            base = await self._base()
            await base.require_none_removed(await base.tip(), name, head)

    async def _refuse_their_workflows(self) -> None:
        source = self.source
        start = await start_of(self.active.task, source)
        if paths := await _changed_workflows(source.mirror, source.base, start.commit):
            raise TheirWorkflowsChanged(", ".join(sorted(paths)))

    async def approval_needed(self, outcome: Outcome) -> Reason | None:
        """Return why the push needs a writer's approval, or None if it may go ahead."""
        if not outcome.work:
            return None
        unheld = await self._unheld_ci() if await self._holds_ci() else ()
        if unheld and not self._may_start_ci:
            detail = CI_CANNOT_BE_HELD.format(names=", ".join(unheld))
            return Reason(code=APPROVE_PUSH, detail=detail)
        if self.config.approve.push and not self._approval:
            return Reason(code=APPROVE_PUSH, detail="")
        return None

    async def publish(self, outcome: Outcome) -> tuple[Outcome, str]:
        active, context = self.active, self.active.context
        pull = await active.pull()
        was_held = bool(pull and pull.ci_held)
        held = await self._holds_ci() if outcome.work else was_held
        unheld = await self._unheld_ci() if held else ()
        if unheld and self._may_start_ci and not was_held:
            held, unheld = False, ()
        outcome = outcome.model_copy(update={"unheld_ci": unheld})
        name = await self._branch_name()
        active.run = await context.store.runs.set_branch(active.run, name)
        branch = self._branch(name, await read_rules(active.repo, name, self.into))
        push = _BranchPush(active, self.source, await self._base(), branch, held)
        outcome = await push.land(outcome)

        outcome = await self.update_title(outcome)
        pull = pull or await self._open(outcome, name, held)
        was_draft = pull.outcome.kind == "unproved"
        pull = await self._record(pull, outcome, held)
        now, overflow = await describe(context, active.repo, pull)
        if was_draft != (outcome.kind == "unproved"):  # otherwise a person's own choice stands
            with unless_refused("change the draft state"):
                await Pulls(active.repo).set_draft(now, not was_draft)
        check_key = f"{active.run.id} {active.run.attempt}"
        await report_verdict(context, active.repo, pull, active.run, check_key)
        pushed = active.journal.view.last_push
        await answer_threads(active, outcome, pushed.commits[-1] if pushed else None)
        with unless_refused("post the rest of the command log"):
            for page, text in enumerate(overflow if outcome.work else (), 1):
                key = f"log {active.run.id} {active.run.attempt} {page}"
                await active.repo.comment_once(now.number, key, text)
        await active.journal.append(Published(outcome=outcome.model_copy(update={"work": None})))
        return outcome, now.html_url

    async def update_title(self, outcome: Outcome) -> Outcome:
        """Retitle the pull request if the outcome calls for it, or else drop its `pull_title`."""
        active, pull = self.active, await self.active.pull()
        was_draft = bool(pull and pull.outcome.kind == "unproved")
        if pull and (words := new_title(active.task, outcome, was_draft=was_draft)):
            title = await self._title(outcome.model_copy(update={"title": words}))
            if await retitle(active.context, active.repo, pull, title):
                return outcome
        return outcome.model_copy(update={"pull_title": ""})

    async def _title(self, outcome: Outcome) -> str:
        active = self.active
        style = await read_commit_style(self.source.mirror, self.source.trusted, active.repo.author)
        return report.title(active.task, outcome, redact=active.run_context.redact, style=style)

    @property
    def _approval(self) -> Reason | None:
        """The push request that the latest maintainer message approved, if it approved one."""
        message = self.active.journal.view.last_message
        approval = message.approval if message else None
        return approval if approval and approval.code == APPROVE_PUSH else None

    @property
    def _may_start_ci(self) -> bool:
        """Whether the approved request warned that CI would run."""
        return bool(self._approval and self._approval.detail)

    async def _holds_ci(self) -> bool:
        journals = [journal.events for _, journal in await self._rounds()]
        return holds_ci(self.config, await self.active.pull(), journals)

    async def _unheld_ci(self) -> tuple[str, ...]:
        active, source = self.active, self.source
        tip = await active.unless_stopped((await self._base()).tip())
        commits = [source.trusted, tip, *filter(None, [source.head])]
        return await find_unheld_ci(
            active.repo, source.mirror, commits, new_branch=not active.run.pull
        )

    async def _base(self) -> Base:
        return Base(self.active.repo, self.source.mirror, self.into, await self._rounds())

    async def _rounds(self) -> list[tuple[Run, Journal]]:
        active, run = self.active, self.active.run
        rounds = (
            await rounds_of(active.context, active.repo, run.issue, run.pull) if run.pull else []
        )
        return [*(each for each in rounds if each[0].id != run.id), (run, active.journal)]

    def _branch(self, name: str, rules: Rules) -> Branch:
        signed = self.config.signed_commits or rules.needs_signatures
        return Branch(self.active.repo, self.source.mirror, name, signed)

    async def _branch_name(self) -> str:
        active = self.active
        if active.run.branch:
            return active.run.branch
        taken = await self.source.mirror.branches(await active.repo.remote(), "")
        return branch_for(active.task, taken, self.config.branch_prefix, self.into)

    async def _open(self, outcome: Outcome, branch: str, held: bool) -> Pull:
        active, redact = self.active, self.active.run_context.redact
        key = f"pull {active.run.id}"
        rounds = [report.Round(active.journal.events, active.log_url)]
        state = report.PullState(ci_held=held)
        text = report.description(active.task, outcome, rounds, redact=redact, pull=state)
        body = marked(key, text.body)
        title = await self._title(outcome)
        opened = await Pulls(active.repo).open_once(
            branch=branch,
            base=self.into,
            title=title,
            body=body,
            key=key,
            draft=outcome.kind == "unproved",
        )
        pull = Pull(
            id=f"{active.repo.id}/{opened.number}",
            repository_id=active.repo.id,
            number=opened.number,
            issue=active.run.issue,
            run=active.run.id,
            branch=branch,
            head=opened.head.sha,
            outcome=outcome.model_copy(update={"work": None}),
            claim=outcome.proof.claim if outcome.proof else None,
            named_claim=named_claim(active.task, active.journal.view),
            ci_held=held,
            descriptions=(body,),
            titles=(title,),
        )
        await active.context.store.pulls.add(pull)
        active.run = await active.context.store.runs.set_pull(active.run, pull.number)
        return pull

    async def _record(self, pull: Pull, outcome: Outcome, held: bool) -> Pull:
        """Store the outcome on the pull request's record. An empty summary keeps the last one."""
        assert outcome.commits
        assert outcome.proof
        own = self.active.journal.view.pushed_commits
        kept = {
            "work": None,
            "summary": outcome.summary or pull.outcome.summary,
            "test_edited": outcome.test_edited or pull.outcome.test_edited,
        }
        return await self.active.context.store.pulls.change(
            pull,
            head=outcome.commits.head,
            proved_at=datetime.now(UTC),
            claim=outcome.proof.claim,
            named_claim=named_claim(self.active.task, self.active.journal.view),
            ci_held=held,
            outcome=outcome.model_copy(update=kept),
            own_commits=tuple(dict.fromkeys([*pull.own_commits, *own])),
        )


@dataclass(frozen=True)
class _BranchPush:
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
        paths = await _changed_workflows(mirror, work.base, tree)
        if work.merged:
            paths &= await _changed_workflows(mirror, work.merged, tree)
        if paths:
            raise WorkflowsChanged(f"The change touches {', '.join(sorted(paths))}.")


async def _changed_workflows(mirror: Mirror, old: str, new: str) -> set[str]:
    return {each.path for each in await mirror.changes(old, new) if each.path.startswith(WORKFLOWS)}


def _is_workflow_refusal(refusal: PushRefused) -> bool:
    """Check whether a push may have been refused because of workflow files.

    GitHub refuses a new branch whose workflows are merely older than the base's.
    """
    return "workflow" in str(refusal) or NOT_ACCESSIBLE in str(refusal)
