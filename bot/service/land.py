"""Getting a run's work onto its branch, proved as it will stand there, whatever has moved."""

from dataclasses import dataclass, replace

from bot import report
from bot.agent.tools.submit import said_to_be_flaky
from bot.domain import REVIEW, Outcome, Work
from bot.errors import ReprobotError
from bot.events import Proved, Pushed
from bot.run import Source, prove_commit
from bot.run.commits import Committer, commits_of
from bot.service.branch import Branch
from bot.service.hold import with_skip
from bot.service.job import Job
from bot.workspace import PushRefused
from bot.workspace.ancestry import commits_between

WORKFLOWS = ".github/workflows/"
TRIES = 4


class WorkflowsChanged(ReprobotError):
    code = "workflow_files"


@dataclass(frozen=True)
class Landing:
    job: Job
    source: Source
    into: str
    branch: Branch
    hold_ci: bool

    async def land(self, outcome: Outcome) -> Outcome:
        """The outcome, with the commits and the proof of what is now on the branch."""
        work, start = outcome.work, self.source.base
        if not work:
            return await self._proved(outcome, self.source.head or start)
        await self._refuse_workflows(work)
        for tries_left in reversed(range(TRIES)):
            was = await self.branch.head()
            try:
                return await self._try(outcome, work, was or start, was)
            except PushRefused as refusal:
                # GitHub also refuses a branch whose workflows are merely older than the base's.
                is_stale = not was and "workflow" in str(refusal)
                if not tries_left or not (is_stale or await self.branch.head() != was):
                    raise
                start = await self._tip() if is_stale else start
        raise AssertionError("the last try returns or raises")

    async def _try(self, outcome: Outcome, work: Work, onto: str, was: str | None) -> Outcome:
        job, mirror = self.job, self.source.mirror
        messages = report.commit_messages(job.task, outcome, redact=job.journal.redact)
        committer = Committer(mirror, job.repo.author, job.journal.events[0].at, *messages)
        earlier = job.journal.last(Pushed)
        head = await committer.commit(work, onto, pushed=earlier.patch if earlier else None)
        outcome = await self._proved(outcome, head)
        if head != onto:
            head = await with_skip(mirror, onto, head, job.repo.author) if self.hold_ci else head
            pushed = await self.branch.push(onto, head, was=was)
        else:
            pushed = await self._pushed_before_a_crash(work, head)
        if pushed:
            await job.journal.append(Pushed(patch=work.whole, commits=pushed))
        return await self._proved(outcome, pushed[-1] if head != onto else head)

    async def _proved(self, outcome: Outcome, head: str) -> Outcome:
        """A proof holds for two trees only, so if either has moved it is made again."""
        job, mirror = self.job, self.source.mirror
        base, tree = await mirror.merge_base(await self._tip(), head), await mirror.tree(head)
        made = [e.proof for e in job.journal.all(Proved) if (e.base, e.tree) == (base, tree)]
        proof = (
            made[-1]
            if made
            else await job.unless_stopped(
                prove_commit(
                    job.means.provider,
                    replace(self.source, base=base),
                    job.journal,
                    head,
                    repeating=said_to_be_flaky(job.journal),
                )
            )
        )
        if outcome.proof and not any(check.name == REVIEW for check in proof.checks):
            proof = proof.with_checks(*(c for c in outcome.proof.checks if c.name == REVIEW))
        kind = "unproved" if outcome.reason else proof.verdict
        commits = await commits_of(mirror, proof, base, head)
        return outcome.model_copy(update={"kind": kind, "proof": proof, "commits": commits})

    async def _pushed_before_a_crash(self, work: Work, head: str) -> tuple[str, ...]:
        if self.job.journal.last(Pushed):
            return ()
        commits = await commits_between(self.source.mirror, work.base, head)
        return tuple(commit.sha for commit in commits if commit.author == self.job.repo.me.login)

    async def _tip(self) -> str:
        return await self.source.mirror.fetch(
            await self.job.repo.remote(), f"refs/heads/{self.into}"
        )

    async def _refuse_workflows(self, work: Work) -> None:
        mirror = self.source.mirror
        tree = await mirror.with_patch(work.base, work.whole)
        paths = {change.path for change in await mirror.changes(work.base, tree)}
        if work.merged:
            paths &= {change.path for change in await mirror.changes(work.merged, tree)}
        if workflows := sorted(path for path in paths if path.startswith(WORKFLOWS)):
            raise WorkflowsChanged(f"The change touches {', '.join(workflows)}.")
