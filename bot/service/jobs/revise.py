"""Starting another round on one of our pull requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import structlog

from bot.domain import Outcome, Revision, Thread
from bot.domain.events import Ended, MaintainerMessage
from bot.github.api.checks import Checks
from bot.github.api.hidden import without_hidden
from bot.github.api.repository import Repo
from bot.github.api.reviews import read_requests
from bot.github.models import Ref
from bot.report.github import answers
from bot.service.context import Context, task_of
from bot.service.decide import Action
from bot.service.intake.admit import run_id
from bot.service.publish.description import describe
from bot.store import InboxItem, Pull, Run

MOST_REPAIRS = 3
MOST_CHECKS_SHOWN = 5
PENDING_CHECKS_WAIT = timedelta(minutes=5)
"""How long to wait for pending checks after one fails. Some stay pending until a person acts."""

log = structlog.get_logger()


def overdue_key(delivery_id: str, commit: str) -> str:
    """Return the key of the inbox item that repairs a commit even if checks are still pending."""
    return f"overdue-{delivery_id}-{commit}"


@dataclass(frozen=True)
class Reviser:
    context: Context
    repo: Repo
    pull: Pull
    head: str
    base: Ref
    item: InboxItem
    last: Run

    async def begin(self, action: Action) -> None:
        runs = await self.context.store.runs.find(repository_id=self.repo.id, issue=self.pull.issue)
        runs = [run for run in runs if run.pull == self.pull.number]
        match action:
            case "review":
                await self._answer_reviews(runs)
            case "revise":
                thread = Thread(id=self.item.id.partition("/")[2], posts=self.item.posts)
                await self._start("review", Revision(threads=(thread,)), runs)
            case "redo":
                revision = task_of(await self.context.journal_of(self.last.id)).revision
                await self._start(self.last.purpose, revision or Revision(), runs)
            case "repair":
                await self._repair(runs)
            case "update":
                await self._start("update", Revision(merge=self.base.ref), runs)
            case "prove" if self.item.kind == "push" and self.head == self.pull.head:
                await describe(self.context, self.repo, self.pull)
            case "prove":
                await self._start("proof", Revision(), runs)

    async def _answer_reviews(self, runs: Sequence[Run]) -> None:
        answered = {key for run in runs for key in run.answers}
        requests = await read_requests(self.repo, self.pull.number, answered)
        asked = self.item.id.partition("/")[2].removesuffix("-look")
        if self.item.posts and asked not in {*answered, *requests.keys}:
            text = answers.REQUEST_IS_GONE
            await self.repo.comment_once(self.pull.number, f"answer {self.item.id}", text)
        if not requests.threads:
            return
        threads = {thread.id: thread for thread in requests.threads}
        if self.last.outcome in ("failed", "stopped") and not self.last.stop:
            # `/agent retry` reaches only the newest round, so this one inherits the open threads.
            owed = task_of(await self.context.journal_of(self.last.id)).threads
            threads = {thread.id: thread for thread in owed} | threads
        revision = Revision(threads=tuple(threads.values()))
        await self._start("review", revision, runs, requests.keys, requests.left_out)

    async def _repair(self, runs: Sequence[Run]) -> None:
        """Start a run to fix CI on our own commit, once its checks are complete or overdue.

        Checks that also fail on the base are ignored.
        """
        head, checks = self.head, Checks(self.repo)
        key = f"checks-{head}"
        if head not in self.pull.own_commits or any(key in run.answers for run in runs):
            return
        results = await checks.of(head)
        is_overdue = self.item.id.endswith(overdue_key(self.item.delivery, head))
        is_early = not is_overdue and any(check.pending for check in results)
        if is_early or not any(check.failed for check in results):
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
        if not any(check.log for check in explained):
            await self.repo.comment_once(self.pull.number, key, answers.NOTHING_TO_REPAIR_FROM)
            return
        await self._start("checks", Revision(checks=explained), runs, (key,))

    async def _start(
        self,
        purpose: str,
        revision: Revision,
        runs: Sequence[Run],
        keys: tuple[str, ...] = (),
        left_out: tuple[str, ...] = (),
    ) -> None:
        journals = [await self.context.journal_of(run.id) for run in runs]
        outcomes = [ended.outcome for journal in journals if (ended := journal.last(Ended))]
        earlier = tuple(filter(None, map(_round_summary, outcomes)))
        first = task_of(journals[0])
        said_since = tuple(
            post for heard in journals[0].all(MaintainerMessage) for post in heard.posts
        )
        task = first.model_copy(
            update={
                "comments": first.comments + said_since,
                "left_out": left_out,
                "revision": revision.model_copy(update={"earlier": earlier}),
            }
        )
        if purpose != "proof":
            task = await without_hidden(self.repo, task, self.pull.number)
        same = {"installation", "repository_id", "repository", "issue", "label", "pull"}
        run = Run.model_validate(
            self.last.model_dump(include=same)
            | {"id": run_id(self.repo.id, self.item.id), "delivery": self.item.delivery}
            | {"purpose": purpose, "answers": keys, "branch": self.pull.branch}
        )
        await self.context.create_run(run, task)
        log.info("admitted", run=run.id, pull=run.pull, purpose=purpose)


def _round_summary(outcome: Outcome) -> str:
    asked = outcome.reason.detail if outcome.reason and outcome.reason.code == "question" else ""
    parts = [outcome.title, outcome.summary, *(r.text for r in outcome.responses), asked]
    return "\n".join(filter(None, parts))
