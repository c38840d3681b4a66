"""Publishing an outcome: the branch, the pull request and the replies. Every step is idempotent."""

from dataclasses import dataclass
from datetime import UTC, datetime

from bot import report
from bot.config import Config
from bot.domain import Outcome, Reason
from bot.domain.events import Published
from bot.domain.terms import named_claim
from bot.errors import ReprobotError
from bot.github.api.pulls import Pulls
from bot.github.api.repository import marked
from bot.github.api.rules import Rules, closed_to_pull_requests, read_rules
from bot.github.transport import unless_refused
from bot.report.wording import CI_CANNOT_BE_HELD
from bot.run import Source
from bot.run.branch import branch_for, read_commit_style
from bot.run.start import start_of
from bot.service.active_run import ActiveRun
from bot.service.publish.branches import Base, Branch
from bot.service.publish.check_run import report_verdict
from bot.service.publish.ci_hold import holds_ci
from bot.service.publish.description import describe
from bot.service.publish.push import BranchPush, changed_workflows
from bot.service.publish.replies import answer_threads
from bot.service.publish.skip_ci import find_unheld_ci
from bot.service.publish.title import new_title, retitle
from bot.service.stored_runs import rounds_of
from bot.store import Journal, Pull, Run

APPROVE_PUSH = "approve_push"


class ForbiddenByRules(ReprobotError):
    code = "repository_rules"


class TheirWorkflowsChanged(ReprobotError):
    code = "their_workflows"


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
        if paths := await changed_workflows(source.mirror, source.base, start.commit):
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
        push = BranchPush(active, self.source, await self._base(), branch, held)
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
