"""CI results for commits: check runs in suites, Actions jobs, and commit statuses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from standins.github.refusal import Json, Refusal
from standins.github.state.issue import IssueTracker
from standins.github.state.pull import Pull, pulls_of
from standins.github.state.push import Push

ACTIONS = "github-actions"
# A suite's conclusion is the first of these that any of its runs has.
CONCLUSIONS = (
    "action_required",
    "cancelled",
    "timed_out",
    "failure",
    "success",
    "neutral",
    "skipped",
)


@dataclass(eq=False)
class CheckRun:
    """A check run. If its suite is a workflow run, it is also the Actions job with the same id."""

    suite: Suite = field(repr=False)
    id: int
    name: str
    started_at: datetime
    status: str = "queued"
    conclusion: str | None = None
    completed_at: datetime | None = None
    external_id: str = ""
    details_url: str | None = None
    output: Json = field(default_factory=dict)
    annotations: list[Json] = field(default_factory=list)
    actions: list[Json] = field(default_factory=list)
    log: str | None = field(default="", repr=False)  # None if GitHub has lost it

    @property
    def sha(self) -> str:
        return self.suite.sha

    def complete(self, conclusion: str, log: str | None = "") -> None:
        if conclusion not in CONCLUSIONS:
            raise ValueError(f"{conclusion!r} is no conclusion. Choose from {CONCLUSIONS}.")
        suite = self.suite
        with suite.repo.world.acting(suite.bot) as now:
            self.status, self.conclusion = "completed", conclusion
            self.completed_at, self.log = now, log
            self.emit("completed", suite.bot)
            if suite.status == "completed":
                suite.emit("completed", suite.bot)
                suite.emit_workflow("completed")

    def click(self, identifier: str, by: str) -> None:
        """Press one of the run's buttons, which GitHub shows only once it is completed."""
        buttons = [action["identifier"] for action in self.actions]
        if self.status != "completed" or identifier not in buttons:
            raise ValueError(f"The {self.status} run {self.name!r} shows no {identifier!r} button.")
        with self.suite.repo.world.acting(by):
            if self.suite.is_the_apps:
                self.emit("requested_action", by, requested_action={"identifier": identifier})

    def rerequest(self, by: str) -> None:
        """Press "Re-run". Only the App that created the run gets a webhook."""
        with self.suite.repo.world.acting(by):
            if self.suite.is_the_apps:
                self.emit("rerequested", by)

    def emit(self, action: str, by: str, **parts: object) -> None:
        self.suite.repo.emit("check_run", action, by, check_run=self, **parts)


@dataclass(eq=False)
class Suite:
    """One App's check runs on one commit. With a `workflow` it is also that workflow's run."""

    repo: IssueTracker = field(repr=False)
    app: str
    sha: str
    branch: str | None
    pusher: str
    workflow: str | None
    number: int  # its place among the workflow's runs, from 1
    runs: list[CheckRun] = field(default_factory=list)

    def __post_init__(self) -> None:
        world = self.repo.world
        self.id, self.run_id, self.created_at = world.next_id(), world.next_id(), world.now
        self.commit = self.repo.git.commit(self.sha)

    @property
    def bot(self) -> str:
        return f"{self.app}[bot]"

    @property
    def is_the_apps(self) -> bool:
        return self.app == self.repo.world.slug

    @property
    def latest(self) -> list[CheckRun]:
        """The newest run of each name."""
        return list({run.name: run for run in self.runs}.values())

    @property
    def status(self) -> str:
        statuses = {run.status for run in self.latest} or {"queued"}
        return statuses.pop() if len(statuses) == 1 else "in_progress"

    @property
    def conclusion(self) -> str | None:
        if self.status != "completed":
            return None
        return min((run.conclusion for run in self.latest), key=CONCLUSIONS.index)

    @property
    def pulls(self) -> list[Pull]:
        """The open pull requests for the suite's branch. GitHub leaves out those from forks."""
        ours = (pull for pull in pulls_of(self.repo) if pull.head_repo is self.repo)
        return [pull for pull in ours if (pull.state, pull.head) == ("open", self.branch)]

    def add(self, name: str) -> CheckRun:
        self.runs.append(CheckRun(self, self.repo.world.next_id(), name, self.repo.world.now))
        return self.runs[-1]

    def rerequest(self, by: str) -> None:
        """Press "Re-run all checks". The suite's App gets one webhook, and none for its runs."""
        with self.repo.world.acting(by):
            if self.is_the_apps:
                self.emit("rerequested", by)

    def emit(self, action: str, by: str) -> None:
        self.repo.emit("check_suite", action, by, check_suite=self)

    def emit_workflow(self, action: str) -> None:
        if self.workflow:
            self.repo.emit("workflow_run", action, self.bot, workflow=self, workflow_run=self)


@dataclass(frozen=True)
class Status:
    id: int
    sha: str
    context: str
    state: str
    description: str | None
    target_url: str | None
    author: str
    created_at: datetime


@dataclass(eq=False)
class Checks:
    repo: IssueTracker = field(repr=False)
    pushes: list[Push] = field(repr=False)
    suites: list[Suite] = field(default_factory=list)
    statuses: list[Status] = field(default_factory=list)

    @property
    def runs(self) -> list[CheckRun]:
        return sorted((run for suite in self.suites for run in suite.runs), key=lambda run: run.id)

    def start_workflow(self, ref: str, jobs: Sequence[str], name: str = "CI") -> list[CheckRun]:
        """Start an Actions run. It ends when each job returned has been `complete`d."""
        with self.repo.world.acting(f"{ACTIONS}[bot]"):
            suite = self._new_suite(ACTIONS, self.repo.sha(ref), name)
            suite.emit_workflow("requested")
            for job in map(suite.add, jobs):
                job.status = "in_progress"
                job.emit("created", suite.bot)
            return list(suite.runs)

    def run_job(self, ref: str, name: str, conclusion: str, log: str = "") -> CheckRun:
        """Start and complete an Actions run with one job, and return the job."""
        [job] = self.start_workflow(ref, [name])
        job.complete(conclusion, log)
        return job

    def set_status(
        self,
        ref: str,
        context: str,
        state: str,
        description: str | None = None,
        target_url: str | None = None,
        by: str = "other-ci[bot]",
    ) -> Status:
        world = self.repo.world
        with world.acting(by) as now:
            if state not in ("error", "failure", "pending", "success"):
                raise Refusal(422, "Validation Failed", ["State is not included in the list"])
            sha = self.repo.sha(ref)
            status = Status(world.next_id(), sha, context, state, description, target_url, by, now)
            self.statuses.append(status)
            self.repo.emit("status", None, by, status=status)
            return status

    def suite_of(self, app: str, ref: str) -> Suite:
        sha = self.repo.sha(ref)
        existing = (suite for suite in self.suites if (suite.app, suite.sha) == (app, sha))
        return next(existing, None) or self._new_suite(app, sha)

    def _new_suite(self, app: str, sha: str, workflow: str | None = None) -> Suite:
        pushed = (push.branch for push in reversed(self.pushes) if push.after == sha)
        tips = (name for name, tip in self.repo.branches.items() if tip == sha)
        branch = next(pushed, next(tips, None))
        pusher = next((push.by for push in self.pushes if push.after == sha), self.repo.owner)
        number = 1 + sum(suite.workflow == workflow for suite in self.suites)
        self.suites.append(Suite(self.repo, app, sha, branch, pusher, workflow, number))
        return self.suites[-1]
