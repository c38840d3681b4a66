"""Starting another round on one of our pull requests."""

from collections.abc import Sequence
from dataclasses import dataclass

import structlog

from bot.domain import Outcome, Revision, Thread
from bot.events import Ended, Heard
from bot.github.checks import Checks
from bot.github.models import Ref
from bot.github.repository import Repo
from bot.github.reviews import read_requests
from bot.report import answers
from bot.service.admit import run_id
from bot.service.context import Context, task_of
from bot.service.decide import Action
from bot.service.describe import describe
from bot.store import Cue, Pull, Run

MOST_REPAIRS = 3
MOST_CHECKS_SHOWN = 5

log = structlog.get_logger()


@dataclass(frozen=True)
class Reviser:
    context: Context
    repo: Repo
    pull: Pull
    head: str
    base: Ref
    cue: Cue
    last: Run

    async def begin(self, action: Action) -> None:
        runs = await self.context.store.runs.find(repository_id=self.repo.id, issue=self.pull.issue)
        runs = [run for run in runs if run.pull == self.pull.number]
        match action:
            case "review":
                await self._answer_reviews(runs)
            case "revise":
                thread = Thread(id=self.cue.id.partition("/")[2], posts=self.cue.posts)
                await self._start("review", Revision(threads=(thread,)), runs)
            case "redo":
                revision = task_of(await self.context.journal_of(self.last.id)).revision
                await self._start(self.last.purpose, revision or Revision(), runs)
            case "repair":
                await self._repair(runs)
            case "update":
                await self._start("update", Revision(merge=self.base.ref), runs)
            case "prove" if self.cue.kind == "push" and self.head == self.pull.head:
                await describe(self.context, self.repo, self.pull)
            case "prove":
                await self._start("proof", Revision(), runs)

    async def _answer_reviews(self, runs: Sequence[Run]) -> None:
        answered = {key for run in runs for key in run.answers}
        requests = await read_requests(self.repo, self.pull.number, answered)
        if not requests.threads:
            return
        threads = {thread.id: thread for thread in requests.threads}
        if self.last.outcome in ("failed", "stopped") and not self.last.stop:
            # `/agent retry` reaches only the newest round, so this one takes over what is owed.
            owed = task_of(await self.context.journal_of(self.last.id)).threads
            threads = {thread.id: thread for thread in owed} | threads
        await self._start("review", Revision(threads=tuple(threads.values())), runs, requests.keys)

    async def _repair(self, runs: Sequence[Run]) -> None:
        """Only our own commit, once all its checks are in, and only what base does not share."""
        head, checks = self.head, Checks(self.repo)
        key = f"checks-{head}"
        if head not in self.pull.own_commits or any(key in run.answers for run in runs):
            return
        results = await checks.of(head)
        if any(check.pending for check in results) or not any(check.failed for check in results):
            return
        commits = self.pull.outcome.commits
        bases = {self.base.sha, commits.base if commits else self.base.sha}
        inherited = {
            check.name for base in bases for check in await checks.of(base) if check.failed
        }
        failed = [check for check in results if check.failed and check.name not in inherited]
        if not failed:
            return
        if sum(run.purpose == "checks" for run in runs) >= MOST_REPAIRS:
            text = answers.no_more_repairs(MOST_REPAIRS)
            await self.repo.comment_once(self.pull.number, "no-more-repairs", text)
            return
        explained = tuple([await checks.explain(check) for check in failed[:MOST_CHECKS_SHOWN]])
        await self._start("checks", Revision(checks=explained), runs, (key,))

    async def _start(
        self, purpose: str, revision: Revision, runs: Sequence[Run], keys: tuple[str, ...] = ()
    ) -> None:
        journals = [await self.context.journal_of(run.id) for run in runs]
        outcomes = [ended.outcome for journal in journals if (ended := journal.last(Ended))]
        earlier = tuple(filter(None, map(_account, outcomes)))
        first = task_of(journals[0])
        said_since = tuple(post for heard in journals[0].all(Heard) for post in heard.posts)
        task = first.model_copy(
            update={
                "comments": first.comments + said_since,
                "left_out": (),
                "revision": revision.model_copy(update={"earlier": earlier}),
            }
        )
        same = {"installation", "repository_id", "repository", "issue", "label", "pull"}
        run = Run.model_validate(
            self.last.model_dump(include=same)
            | {"id": run_id(self.repo.id, self.cue.id), "delivery": self.cue.delivery}
            | {"purpose": purpose, "answers": keys, "branch": self.pull.branch}
        )
        await self.context.take_on(run, task)
        log.info("admitted", run=run.id, pull=run.pull, purpose=purpose)


def _account(outcome: Outcome) -> str:
    asked = outcome.reason.detail if outcome.reason and outcome.reason.code == "question" else ""
    parts = [outcome.title, outcome.summary, *(r.text for r in outcome.responses), asked]
    return "\n".join(filter(None, parts))
