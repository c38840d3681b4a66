"""Checking what a trial left on GitHub, in the database and in the model's record of calls."""

import asyncio
import re
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field

from bench.fault_run.jobs import job_for
from bench.fault_run.project import case_in
from bench.fault_run.trial import Trial, answers_on, is_answered
from bot.domain.events import AssistantTurn, Ended
from bot.domain.run_view import RunView
from bot.report.github.answers import NO_RUN
from bot.store import Database, Journal, Run, Store
from standins.github import Issue, Pull

LOST = "lost runs"
FAILED = "runs that failed outside the outage"
STUCK = "stuck runs, queues or comments"
COMMANDS = "commands without exactly one answer"
DUPLICATE_PULLS = "duplicate runs or pull requests"
DUPLICATE_COMMENTS = "duplicate comments"
SANDBOXES_LEFT = "sandboxes left"
UNANSWERED = "runs without a closing comment"
TOO_MANY_REPEATS = "repeated model calls beyond one per kill of that run"
PAID_TWICE = "repeats of a call whose reply was in the journal"
CHECKS = (
    *(LOST, FAILED, STUCK, COMMANDS, DUPLICATE_PULLS, DUPLICATE_COMMENTS, SANDBOXES_LEFT),
    *(UNANSWERED, TOO_MANY_REPEATS, PAID_TWICE),
)
RECORDING_SECONDS = 5
"""The time allowed between a run's last refused request and its failure being in the journal."""


@dataclass
class Verdict:
    misses: list[tuple[str, str]] = field(default_factory=list)
    """Each check that failed, and where."""
    repeats: int = 0
    failed_in_outage: int = 0
    interrupted: int = 0
    """The sum, over the deaths of processes, of the runs that each had in flight."""

    def note(self, check: str, where: str, times: int = 1) -> None:
        self.misses += [(check, where)] * times

    @property
    def counts(self) -> Counter[str]:
        return Counter(check for check, _ in self.misses)


def judge(trial: Trial) -> Verdict:
    deaths = Counter(run for machine in trial.fleet.dead for run in machine.in_flight)
    verdict = Verdict(interrupted=deaths.total())
    stored, owed = asyncio.run(_read(trial.database_url))
    verdict.note(STUCK, "a queue is not empty", not trial.is_idle)
    verdict.note(STUCK, "in the outbox", owed)
    for issue in trial.commands:
        said = [comment.body for comment in issue.comments if comment.author == trial.github.bot]
        verdict.note(COMMANDS, str(said), [NO_RUN in each for each in said] != [True])
    verdict.note(LOST, "never asked for, as the rest stalled", trial.size.runs - len(trial.issues))
    for case, issue in enumerate(trial.issues):
        runs = [run for run in stored if case_in(run.title) == case]
        ours = (pull for pull in issue.repo.pulls if pull.author == trial.github.bot)
        job, pulls = job_for(case), [pull for pull in ours if case_in(pull.title) == case]
        where = f"case {case}: {[(run.id, run.public_state, run.reason) for run in runs]}"
        excused = any(_failed_in_an_outage(run, stored[run], trial) for run in runs)
        verdict.failed_in_outage += excused
        verdict.note(STUCK, where, sum(not run.finished for run in runs))
        if not excused:
            verdict.note(FAILED, where, sum(run.public_state == "failed" for run in runs))
            is_done = any(run.public_state == job.outcome for run in runs)
            verdict.note(LOST, where, not (is_done and bool(pulls) == job.opens_pull))
        _judge_github(verdict, where, issue, runs, pulls)

        calls = [call for call in trial.model.calls if call.case == case]
        repeats = len(calls) - len({call.turn for call in calls})
        verdict.repeats += repeats
        verdict.note(TOO_MANY_REPEATS, where, repeats - sum(deaths[run.id] for run in runs))
        turns = (turn for run in runs for turn in stored[run].all(AssistantTurn))
        replies = sorted(turn.at.timestamp() for turn in turns if turn.content)
        late = sum(call.turn < len(replies) and call.at > replies[call.turn] for call in calls)
        verdict.note(PAID_TWICE, where, late)
    fleet = trial.fleet
    for left in trial.cloud.running if trial.cloud else [*fleet.sandboxes(), *fleet.folders_left()]:
        verdict.note(SANDBOXES_LEFT, str(left))
    return verdict


def _failed_in_an_outage(run: Run, view: RunView, trial: Trial) -> bool:
    """Check whether the run gave up on a 503 while GitHub was down.

    The time is the journal's. The run is marked as finished later, and much later if its worker
    is frozen or killed in between.
    """
    if not (run.outcome == "failed" and run.reason and "503" in run.reason.detail):
        return False
    at = next(end.at.timestamp() for end in view.all(Ended) if end.outcome.kind == "failed")
    return any(began < at < ended + RECORDING_SECONDS for began, ended in trial.outages)


def _judge_github(
    verdict: Verdict, where: str, issue: Issue, runs: list[Run], pulls: list[Pull]
) -> None:
    verdict.note(DUPLICATE_PULLS, where, max(len(runs), len(pulls)) - 1)
    on_pulls = [comment.body for pull in pulls for comment in pull.comments]
    verdict.note(DUPLICATE_COMMENTS, where, len(answers_on(issue)) - 1)
    verdict.note(DUPLICATE_COMMENTS, where, len(on_pulls) - len(set(on_pulls)))
    said = "\n".join(comment.body for comment in issue.comments)
    is_linked = not pulls or re.search(rf"(/pull/|#){pulls[0].number}\b", said)
    if not (is_answered(issue) and is_linked):
        verdict.note(UNANSWERED, where)


async def _read(url: str) -> tuple[dict[Run, RunView], int]:
    """Return every run with a view of its journal, and the size of the outbox."""
    with closing(Database(url)) as database:
        store = Store(database)
        runs = await store.runs.find()
        views = {run: (await Journal.open(database, run.id)).view for run in runs}
        return views, len(await store.outbox.find())
