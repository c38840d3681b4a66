"""Asking for jobs while injecting faults, until each has a final comment."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import standins.claude
import standins.e2b
import standins.github
from bench.fault_run import disk, project
from bench.fault_run.fleet import Fleet, Machine
from bench.fault_run.jobs import job_for
from bot.github.setup import read_manifest
from bot.service.workers.retry import WORK_RETRY_FACTOR
from standins import rig
from standins.github import Issue
from standins.github.state.issue import Comment
from standins.postgres import Postgres

RUNS_PER_WORKER = 3
CATCH_UP_SECONDS = 5
STALLED_SECONDS = 180
AIM_SECONDS = 3
FULL_SECONDS = 15
E2B_FAULTS = 0.02
OVERLOADS = 0.05
MOMENTS = ("any time", "a model call", "/pulls", "/comments", "/git-receive-pack")


@dataclass(frozen=True)
class Size:
    runs: int
    workers: int
    installations: int
    kills: int
    lost_sandboxes: int
    restarts: int
    freezes: int = 0
    full_disks: int = 0
    outages: int = 0
    worker_timeout: float = 10
    retry_minutes: float = 0.15
    """The retry deadline, short enough for an outage to outlast the retries at every level."""


def answers_on(issue: Issue) -> list[Comment]:
    return [comment for comment in issue.comments if comment.author != "maintainer"]


def is_answered(issue: Issue) -> bool:
    """Check whether the issue has an answer other than a "queued" or progress status."""
    return any(not comment.body.startswith("### ⏳") for comment in answers_on(issue))


class Trial:
    def __init__(
        self,
        stack: ExitStack,
        folder: Path,
        size: Size,
        seed: int,
        postgres: Postgres | None,
        sandbox: str,
    ) -> None:
        self.size, self._seed, self._postgres = size, seed, postgres
        self._chance, self._balancer = random.Random(seed), random.Random(seed)
        self.model = project.Model(seed, lambda case, turn: job_for(case).step(case, turn))
        self.issues: list[Issue] = []
        self.commands: list[Issue] = []
        """The issues that got a command during an outage, and have no run."""
        self.is_idle = False
        self.outages: list[tuple[float, float]] = []
        self.done: Counter[str] = Counter()
        self.github = stack.enter_context(rig.serve_github(folder, read_manifest()))
        self.repos = [
            self.github.create_repo(f"account{number}/sums", project.FILES)
            for number in range(size.installations)
        ]
        for repo in self.repos:
            repo.grant("maintainer", "write")
        self.claude = stack.enter_context(standins.claude.serve(self.model))
        settings = {
            **rig.claude_settings(self.claude),
            **rig.github_settings(self.github, folder),
            "REPROBOT_SANDBOX": sandbox,
            "REPROBOT_ALLOWED_ACCOUNTS": ",".join(repo.owner for repo in self.repos),
            "REPROBOT_MAX_RUNS": str(RUNS_PER_WORKER),
            "REPROBOT_WORKER_TIMEOUT": str(size.worker_timeout),
            "REPROBOT_CATCH_UP_SECONDS": str(CATCH_UP_SECONDS),
            "REPROBOT_RETRY_MINUTES": str(size.retry_minutes),
        }
        self.cloud = None
        if sandbox == "e2b":
            self.cloud = stack.enter_context(standins.e2b.serve(folder / "e2b"))
            settings |= rig.e2b_settings(self.cloud)
        if postgres:
            settings["REPROBOT_DATABASE_URL"] = postgres.new_database()
        self._disk = folder / "disk"
        if size.full_disks:
            stack.enter_context(disk.mounted(self._disk))
        self.fleet = Fleet(self._disk, size.workers, settings)
        stack.callback(self.fleet.close)
        self.database_url = settings.get(
            "REPROBOT_DATABASE_URL", f"sqlite:///{self.fleet.machines[0].data}/reprobot.db"
        )

    def play(self) -> None:
        """Run the trial. If it stalls, give up and leave the remaining runs to count as lost."""
        self.fleet.wait_until_up()
        troubles = self._inject_github_faults()
        self.claude.overloads.at_random(OVERLOADS, seed=self._seed)
        if self.cloud:
            self.cloud.faults.at_random(E2B_FAULTS, seed=self._seed)
        for progress, fault in self._schedule():
            if not self._until(lambda p=progress: self._progress() > p):
                break
            fault()
        if self._until(lambda: self._answered() == self.size.runs):
            # A duplicate may yet come, from a queue or from catching up.
            self._until(self.fleet.is_idle, pause=0.5)
            time.sleep(CATCH_UP_SECONDS)
            self._until(self.fleet.is_idle, pause=0.5)
        self.is_idle = self._until(self.fleet.is_idle, seconds=10, pause=0.5)
        self.done["overloads in a stream"] = self.claude.overloads.count
        if self.cloud:
            self.done["E2B faults"] = self.cloud.faults.injected.total()
        self.done.update({name: fault.hits for name, fault in troubles.items()})
        self.done["model 429 or 5xx"] = self.model.refusals
        sent = [each for each in self.github.webhooks.deliveries if not each.redelivery]
        self.done["webhooks duplicated"] = len(sent) - len({each.guid for each in sent})
        self.done["webhooks undelivered"] = sum(not each.status for each in sent)

    def _ask(self) -> None:
        case = len(self.issues)
        repo = self.repos[case % len(self.repos)]
        self.issues.append(job_for(case).ask(repo, case))

    def _inject_github_faults(self) -> dict[str, Any]:
        faults, webhooks = self.github.faults, self.github.webhooks
        faults.seed(self._seed)
        webhooks.seed(self._seed)
        webhooks.drop("issues.labeled")  # so that the smallest trial has one too
        webhooks.drop(times=None, chance=0.1)
        webhooks.duplicate(times=None, chance=0.3)
        webhooks.reorder(times=None, chance=0.3)
        always = {"times": None}
        troubles = {
            "GitHub 502 after a write": faults.fail(
                "P*", "/repos/*", 502, after_write=True, chance=0.15, **always
            ),
            "GitHub 502 after a push": faults.fail(
                "POST", "*/git-receive-pack", 502, after_write=True, chance=0.1, **always
            ),
            "GitHub 500": faults.fail("*", "*", 500, chance=0.01, **always),
            "GitHub 503": faults.fail("*", "*", 503, chance=0.01, **always),
            "GitHub 429": faults.secondary_limit(
                "*", "/repos/*", status=429, retry_after=1, chance=0.01, **always
            ),
            "GitHub's errors in a push": self.github.push_faults.fail(chance=0.1, **always),
            "refusals of a new token": faults.token_lag(1),
            "stale reads": faults.stale_reads(1, chance=0.3),
        }
        # Time for a kill to fall between a write and its answer.
        faults.delay("POST", "/repos/*", 0.2, after_write=True, **always)
        return troubles

    def _schedule(self) -> list[tuple[int, Callable[[], None]]]:
        """Schedule the faults by progress, not time, so that a slower machine gets no more."""
        size = self.size
        faults = [self._kill] * size.kills + [self._lose_a_sandbox] * size.lost_sandboxes
        faults += [self._restart_the_database] * size.restarts + [self._freeze] * size.freezes
        faults += [self._fill_the_disk] * size.full_disks + [self._take_github_down] * size.outages
        self._chance.shuffle(faults)
        points = sorted(self._chance.randrange(size.runs * project.TURNS) for _ in faults)
        return list(zip(points, faults, strict=True))

    def _kill(self) -> None:
        moment, delay = self._chance.choice(MOMENTS), self._chance.random()
        with_disk = self._chance.random() < 0.5 and bool(self._postgres)
        calls, requests = len(self.model.calls), len(self.github.requests)

        def has_come() -> bool:
            if moment == "a model call":
                return len(self.model.calls) > calls
            posts = (r for r in self.github.requests[requests:] if r.method == "POST")
            return any(request.path.endswith(moment) for request in posts)

        self._until(has_come, seconds=delay if moment == "any time" else AIM_SECONDS)
        time.sleep(delay / 5)
        self.fleet.kill(self._busy_machine(), with_disk=with_disk)
        self.done["kills"] += 1

    def _busy_machine(self) -> Machine:
        busy = [machine for machine in self.fleet.machines if machine.in_flight]
        return self._balancer.choice(busy or self.fleet.machines)

    def _freeze(self) -> None:
        """Stop a process past the timeout, and until any others have finished its runs."""
        time.sleep(self._chance.random())
        self._until(lambda: any(each.in_flight for each in self.fleet.machines), seconds=60)
        machine = self._busy_machine()

        def are_finished() -> bool:
            return machine.in_flight <= {line["run"] for line in self.fleet.logged("finished")}

        with machine.frozen():
            self.done["runs frozen"] += len(machine.in_flight)
            self._wait(2 * self.size.worker_timeout)
            if self.size.workers > 1:
                self._until(are_finished, seconds=90, pause=0.5)
        self.done["freezes"] += 1

    def _fill_the_disk(self) -> None:
        time.sleep(self._chance.random())
        ends = time.monotonic() + FULL_SECONDS
        while time.monotonic() < ends:
            disk.fill(self._disk)
            self._wait(0.05)
        disk.free(self._disk)
        self.done["full disks"] += 1

    def _take_github_down(self) -> None:
        """Take GitHub down until runs have given up on it, and post a command meanwhile."""
        began, ended = time.time(), len(self.fleet.logged("finished"))
        outage = self.github.faults.outage()
        self.commands.append(self.repos[0].open_issue("maintainer", "A question", ""))
        self.commands[-1].comment("maintainer", "/agent status")
        retries = (WORK_RETRY_FACTOR + 3) * self.size.retry_minutes * 60
        self._wait(retries)
        self._until(lambda: len(self.fleet.logged("finished")) > ended, seconds=retries, pause=0.5)
        self._wait(retries / 5)
        outage.end()
        self.outages.append((began, time.time()))
        self.done["GitHub outages"] += 1

    def _wait(self, seconds: float) -> None:
        self._until(lambda: False, seconds=seconds)

    def _lose_a_sandbox(self) -> None:
        def lose() -> bool:
            if not self.cloud:
                return self.fleet.lose_a_sandbox(self._balancer)
            ours = [vm for vm in self.cloud.running if "run" in self.cloud.vms[vm].body["metadata"]]
            if ours:
                self.cloud.kill_sandboxes(self._balancer.choice(ours))
            return bool(ours)

        time.sleep(self._chance.random())
        self.done["lost sandboxes"] += self._until(lose, seconds=30, pause=0.1)

    def _restart_the_database(self) -> None:
        assert self._postgres
        time.sleep(self._chance.random())
        self._postgres.crash()
        self._wait(2 * self._chance.random())
        self._postgres.start()
        self.done["database restarts"] += 1

    def _progress(self) -> int:
        calls = len({(call.case, call.turn) for call in self.model.calls})
        return max(calls, self._answered() * project.TURNS)  # a run may fail without a call

    def _answered(self) -> int:
        return sum(map(is_answered, self.issues))

    def _until(
        self, is_over: Callable[[], bool], *, seconds: float | None = None, pause: float = 0.05
    ) -> bool:
        """Poll `is_over` for `seconds`, or until the work stalls, and return whether it held.

        Meanwhile, restart the processes that exit and keep the queue full.
        """
        since, moved = time.monotonic(), 0
        while time.monotonic() - since < (STALLED_SECONDS if seconds is None else seconds):
            self.fleet.restart_exited()
            if address := self.fleet.address(self._balancer):
                self.github.webhook_url = f"{address}/webhook"
            answered, at_once = self._answered(), RUNS_PER_WORKER * self.size.workers
            if seconds is None and (now := answered + self._progress()) > moved:
                since, moved = time.monotonic(), now
            while len(self.issues) < min(answered + 2 * at_once, self.size.runs):
                self._ask()
            if is_over():
                return True
            time.sleep(pause)
        return False


@contextmanager
def played(
    folder: Path, size: Size, seed: int, postgres: Postgres | None, sandbox: str
) -> Iterator[Trial]:
    """Run a trial and yield it with its processes alive, so that their exit cleans nothing up."""
    with ExitStack() as stack:
        trial = Trial(stack, folder, size, seed, postgres, sandbox)
        trial.play()
        yield trial
