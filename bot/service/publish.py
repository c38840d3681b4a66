"""Making an outcome public: the branch, the pull request, the replies. All is safe to repeat."""

from dataclasses import dataclass

from bot import report
from bot.config import Config
from bot.domain import Outcome
from bot.events import Published, Pushed
from bot.github.pulls import Pulls
from bot.github.repository import marked
from bot.github.reviews import INLINE
from bot.github.transport import survivable
from bot.run import Source
from bot.run.branch import PREFIX, branch_for
from bot.service.branch import Branch
from bot.service.describe import describe, report_verdict
from bot.service.hold import holds_ci
from bot.service.job import Job
from bot.service.land import Landing
from bot.store import Pull


@dataclass(frozen=True)
class Publication:
    job: Job
    source: Source
    into: str
    config: Config

    async def publish(self, outcome: Outcome) -> tuple[Outcome, str]:
        job, context = self.job, self.job.context
        pull = await job.pull()
        held = pull.ci_held if pull else holds_ci(self.config, job.task)
        name = await self._branch_name()
        branch = Branch(job.repo, self.source.mirror, name, self.config.signed_commits)
        outcome = await Landing(job, self.source, self.into, branch, held).land(outcome)

        pull = pull or await self._open(outcome, name, held)
        was_draft = pull.outcome.kind == "unproved"
        pull = await self._record(pull, outcome)
        now, overflow = await describe(context, job.repo, pull)
        if was_draft != (outcome.kind == "unproved"):  # otherwise a person's own choice stands
            with survivable("change the draft state"):
                await Pulls(job.repo).set_draft(now, not was_draft)
        await report_verdict(context, job.repo, pull, f"{job.run.id} {job.run.stint}")
        pushed = job.journal.last(Pushed)
        await answer_threads(job, outcome, pushed.commits[-1] if pushed else None)
        with survivable("post the rest of the command log"):
            for page, text in enumerate(overflow if outcome.work else (), 1):
                key = f"log {job.run.id} {job.run.stint} {page}"
                await job.repo.comment_once(now.number, key, text)
        await job.journal.append(Published(outcome=outcome.model_copy(update={"work": None})))
        return outcome, now.html_url

    async def _branch_name(self) -> str:
        job = self.job
        if not job.run.branch:
            taken = await self.source.mirror.branches(await job.repo.remote(), PREFIX)
            await job.note(branch=branch_for(job.task, taken))
        return str(job.run.branch)

    async def _open(self, outcome: Outcome, branch: str, held: bool) -> Pull:
        job, redact = self.job, self.job.journal.redact
        key = f"pull {job.run.id}"
        text = report.description(
            job.task,
            outcome,
            job.journal.events,
            redact=redact,
            log_urls=[job.log_url],
            ci_held=held,
        )
        body = marked(key, text.body)
        opened = await Pulls(job.repo).open_once(
            branch=branch,
            base=self.into,
            title=report.title(job.task, outcome, redact=redact),
            body=body,
            key=key,
            draft=outcome.kind == "unproved",
        )
        pull = Pull(
            id=f"{job.repo.id}/{opened.number}",
            repository_id=job.repo.id,
            number=opened.number,
            issue=job.run.issue,
            run=job.run.id,
            branch=branch,
            head=opened.head.sha,
            outcome=outcome.model_copy(update={"work": None}),
            ci_held=held,
            descriptions=(body,),
        )
        await job.context.store.pulls.add(pull)
        await job.note(pull=pull.number)
        return pull

    async def _record(self, pull: Pull, outcome: Outcome) -> Pull:
        """A round with no account of its own leaves the last one standing."""
        assert outcome.commits
        own = [sha for pushed in self.job.journal.all(Pushed) for sha in pushed.commits]
        kept = {
            "work": None,
            "summary": outcome.summary or pull.outcome.summary,
            "test_edited": outcome.test_edited or pull.outcome.test_edited,
        }
        return await self.job.context.store.pulls.change(
            pull,
            head=outcome.commits.head,
            outcome=outcome.model_copy(update=kept),
            own_commits=tuple(dict.fromkeys([*pull.own_commits, *own])),
        )


async def answer_threads(job: Job, outcome: Outcome, commit: str | None) -> None:
    """One reply in each. Resolving them is left to the reviewer."""
    for thread in job.task.threads:
        if thread.id.startswith(INLINE) and job.run.pull:
            text = report.thread_reply(thread, outcome, commit, redact=job.journal.redact)
            first = int(thread.id.removeprefix(INLINE))
            with survivable("reply in a thread"):  # it may have been deleted
                await Pulls(job.repo).reply_once(job.run.pull, first, f"reply {job.run.id}", text)
