"""The base of every kind of job. By default one builds on our pull request, and pushes to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import structlog

from bot import report
from bot.domain import Outcome, Revision
from bot.domain.events import Ended
from bot.domain.run_view import RunView
from bot.git import Mirror, Remote
from bot.github.api.repository import Repo
from bot.github.commands import CommandLine
from bot.github.models import Ref
from bot.github.reading.hidden import without_hidden
from bot.report.wording import ENDINGS
from bot.service.active_run import ActiveRun
from bot.service.context import Context
from bot.service.publish.branches import fetch_branch, fork_point
from bot.service.publish.issue_status import point_to_pull
from bot.service.publish.pull_request import Publication
from bot.service.publish.replies import answer_questions
from bot.service.publish.title import is_our_title
from bot.service.stopping import require_still_wanted
from bot.service.stored_runs import run_id, task_of
from bot.store import InboxItem, JobKind, Pull, Run
from prompts import say

log = structlog.get_logger()


@dataclass(frozen=True)
class RoundRequest:
    """An inbox item that asks for another round on one of our pull requests."""

    context: Context
    repo: Repo
    item: InboxItem
    pull: Pull
    head: str
    base: Ref
    title: str
    runs: Sequence[Run]
    """The pull request's runs so far, oldest first."""
    last: Run
    """The newest of them that a writer can talk to."""
    is_instruction: Callable[[CommandLine], bool]
    """The table of commands' test, which is passed in because that table depends on the jobs."""


class Job:
    kind: ClassVar[JobKind]
    title: ClassVar[str]
    """What the run page calls it, in the list of a pull request's runs."""
    is_on_issue = False
    """Whether it comments on the issue and stops with it, rather than with the pull request."""
    needs_model = True
    """Whether it may call the model, and so needs a budget and can be sent comments."""
    pushes = True
    """Whether it may push, so that the repository's rules are checked before it starts."""
    is_quiet = False
    """Whether it posts no status comment, unless it fails."""
    shares_comment = False
    """Whether all its runs in one place keep a single comment up to date, even to ask something."""

    def number(self, run: Run) -> int:
        """Return the number of the issue or pull request on which the run comments."""
        return run.issue if self.is_on_issue or not run.pull else run.pull

    def progress(self, active: ActiveRun) -> str:
        """Render the status comment of a run that is in progress."""
        events, redact = active.journal.events, active.run_context.redact
        return report.progress(active.task, events, redact=redact, log_url=active.log_url)

    async def final_comment(self, context: Context, run: Run, outcome: Outcome, text: str) -> str:
        """Return the comment that ends a run. `text` is what any kind of run would say."""
        return text

    async def start(self, request: RoundRequest) -> None:
        """Create a run for the request, if it calls for one."""
        await self.create_run(request, Revision())

    async def redo(self, request: RoundRequest) -> None:
        """Create a run that is asked for the same as the last one."""
        revision = task_of(await request.context.journal_of(request.last.id)).revision
        await self.create_run(request, revision or Revision())

    async def fetch(
        self, run: Run, mirror: Mirror, remote: Remote, into: str, tip: str
    ) -> tuple[str, str | None]:
        """Return the run's base and any head to build on. The base branch `into` is at `tip`."""
        assert run.branch
        head = await fetch_branch(mirror, remote, run.branch)
        return await fork_point(mirror, into, tip, head), head

    async def publish(
        self, publication: Publication, outcome: Outcome
    ) -> tuple[Outcome, str | None]:
        """Open or update the pull request. Return the outcome as it then stands, and the URL."""
        active = publication.active
        if outcome.kind == "answered":
            outcome = await publication.update_title(outcome)
            active.has_ended_in_threads = await answer_questions(active, outcome)
        if not outcome.offers_change:
            return outcome, None

        await require_still_wanted(active)
        if reason := await publication.approval_needed(outcome):
            held = outcome.model_copy(update={"kind": "waiting", "reason": reason})
            await active.journal.append(Ended(outcome=held))
            return held, None
        return await publication.publish(outcome)

    async def create_run(
        self,
        request: RoundRequest,
        revision: Revision,
        causes: tuple[str, ...] = (),
        left_out: tuple[str, ...] = (),
    ) -> None:
        """Create a run whose task is the first round's, with this revision and what came since."""
        context, repo, last = request.context, request.repo, request.last
        journals = [await context.journal_of(run.id) for run in request.runs]
        talked = (
            each.view for each in journals if each.view.outcome and task_of(each).goal != "prove"
        )
        is_ours = await is_our_title(context, request.pull, request.title)
        confirmed = (example for journal in journals for example in journal.view.counter_examples)
        examples = tuple(dict.fromkeys(confirmed)) if self.needs_model else ()
        so_far = {
            "earlier": tuple(_round_summary(number, view) for number, view in enumerate(talked, 1)),
            "examples": examples,
            "title": request.title if is_ours else "",
            "is_draft": request.pull.outcome.kind == "unproved",
        }
        first = task_of(journals[0])
        task = first.model_copy(
            update={
                "comments": first.comments + tuple(journals[0].view.later_posts),
                "left_out": left_out,
                "revision": revision.model_copy(update=so_far),
            }
        )
        if self.needs_model:
            task = await without_hidden(repo, task, request.pull.number)
        run = Run(
            id=run_id(repo.id, request.item.id),
            delivery=request.item.delivery,
            installation=last.installation,
            repository_id=last.repository_id,
            repository=last.repository,
            issue=last.issue,
            label=last.label,
            pull=last.pull,
            branch=request.pull.branch,
            job_kind=self.kind,
            causes=causes,
        )
        if request.item.is_command and not request.item.pull:
            await point_to_pull(repo, request.pull, request.item)
        await context.create_run(run, task)
        log.info("admitted", run=run.id, pull=run.pull, purpose=self.kind.value)


def _round_summary(number: int, view: RunView) -> str:
    """Say how a round ended, in the model's own words wherever it left any."""
    outcome = view.outcome
    assert outcome
    reason = outcome.reason
    wording = ENDINGS.get(reason.code) if reason else None
    return say(
        "earlier_round",
        number=number,
        outcome=outcome,
        pushed=bool(view.last_push),
        own_words=reason.detail if reason and wording and wording.quotes_model else "",
        note="" if outcome.summary else view.handover_note,
    )
