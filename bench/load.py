"""The service under load. The model is scripted and never answers, so only the harness counts.

    python bench/load.py [deliveries] [reaction] [memory] [help]

deliveries: while 4 runs wait on the model, 50 clients in a process of their own post 2,000 signed
comments on those runs' issues, each on a new connection. The service is then killed with SIGKILL,
and the deliveries are counted in its database.

reaction: the time from labelling an issue to the arrival of the reaction at the GitHub stand-in,
on a service with nothing else to do. It is the worst of 10, the first after start-up included.

memory: one `serve` takes 50 issues in 5 repositories on the E2B stand-in. The figure is the peak
resident memory of that process by the time that all 50 wait on the model.

help: the median of 11 runs of `reprobot --help`.

Exits 1 if a target is missed.
"""

import argparse
import math
import multiprocessing
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from flood import flood
from sqlalchemy import create_engine, text

import standins.e2b
import standins.postgres
from standins import rig
from tests import tally
from tests.calc import GIVE_UP
from tests.world import World, open_world

DELIVERIES = 2_000
CLIENTS = 50
WAITING = 4
LABELLINGS = 10
RUNS = 50
REPOSITORIES = 5


class Row(NamedTuple):
    measure: str
    target: str
    reached: str
    met: bool


@contextmanager
def slow_world(**settings: str) -> Iterator[World]:
    with TemporaryDirectory() as folder, open_world(Path(folder), **settings) as world:
        never = threading.Event()
        world.claude.script = lambda _: GIVE_UP.after(never)
        try:
            yield world
        finally:
            world.service.process.terminate()
            never.set()


def start_runs(world: World, repositories: int, each: int) -> list:
    """Start runs, and return their issues once every run is waiting on the model."""
    repos = [world.repo(tally.FILES) for _ in range(repositories)]
    issues = [repo.open_issue("reporter", tally.TITLE, tally.BODY) for repo in repos * each]
    for issue in issues:
        issue.label("agent", by="maintainer")
    for count in range(1, len(issues) + 1):
        world.until(lambda count=count: len(world.claude.requests) >= count or ended(world))
    if ended(world):
        said = (c.body for issue in issues for c in issue.comments if "**Next:**" in c.body)
        raise SystemExit(f"A run ended too soon:\n{next(said, world.service.log[-10:])}")
    return issues


def ended(world: World) -> bool:
    return any(line["event"] == "finished" for line in world.service.log)


def deliveries() -> Iterator[Row]:
    yield flood_of("SQLite", 1.0)
    with standins.postgres.serve() as postgres:
        yield flood_of("PostgreSQL", 0.5, REPROBOT_DATABASE_URL=postgres.new_database())


def flood_of(name: str, target: float, **settings: str) -> Row:
    with slow_world(**settings) as world:
        for issue in start_runs(world, 1, WAITING):
            issue.comment("stranger", "It happens to me too. " * 20)
        world.settle()
        sent = world.github.webhooks.wait()
        bodies = [d.body for d in sent if d.payload.get("sender", {}).get("login") == "stranger"]
        port, secret = int(world.service.url.rpartition(":")[2]), world.github.webhook_secret
        cpu_before = cpu_seconds(world)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            answers = pool.submit(flood, port, secret, bodies, DELIVERIES, CLIENTS).result()
        cpu = cpu_seconds(world) - cpu_before
        world.service.process.kill()
        world.service.process.wait()
        stored = count_stored(settings.get("REPROBOT_DATABASE_URL"), world.data)
    times = sorted(answer.seconds for answer in answers)
    p99 = times[math.ceil(len(times) * 0.99) - 1]
    accepted = sum(answer.accepted for answer in answers)
    return Row(
        f"{DELIVERIES:,} deliveries from {CLIENTS} clients, on {name}",
        f"all stored; p99 ≤ {target:g} s",
        f"{accepted:,} accepted, {stored:,} stored; p99 {p99:.2f} s, median {median(times):.2f} s; "
        f"{cpu / DELIVERIES * 1000:.1f} ms of CPU each",
        accepted == stored == DELIVERIES and p99 <= target,
    )


def cpu_seconds(world: World) -> float:
    fields = Path(f"/proc/{world.service.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def count_stored(url: str | None, data: Path) -> int:
    table = "dbos.workflow_status" if url else "workflow_status"
    address = url.replace("://", "+psycopg://") if url else f"sqlite:///{data}/reprobot.db"
    ours = "name = 'delivery' AND workflow_uuid LIKE 'delivery-flood-%'"
    query = text(f"SELECT count(*) FROM {table} WHERE {ours}")
    engine = create_engine(address)
    with engine.connect() as connection:
        count = connection.scalar(query)
    engine.dispose()
    return count


def reaction() -> Iterator[Row]:
    with slow_world() as world:
        repo = world.repo(tally.FILES)
        times = [time_to_react(world, repo) for _ in range(LABELLINGS)]
    reached = f"at worst {max(times):.2f} s, median {median(times):.2f} s"
    yield Row("Label to first reaction, idle", "≤ 0.5 s", reached, max(times) <= 0.5)


def time_to_react(world: World, repo) -> float:
    world.claude.script = [GIVE_UP]
    issue = repo.open_issue("reporter", tally.TITLE, tally.BODY)
    world.settle()
    time.sleep(1.5)
    began = time.monotonic()
    issue.label("agent", by="maintainer")
    world.finished()
    world.claude.requests.clear()
    path = f"/issues/{issue.number}/reactions"
    return next(each.at for each in world.github.requests if each.path.endswith(path)) - began


def memory() -> Iterator[Row]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        cloud = stack.enter_context(standins.e2b.serve(folder))
        settings = {
            "REPROBOT_SANDBOX": "e2b",
            "REPROBOT_MAX_RUNS": str(RUNS),
            "REPROBOT_MAX_RUNS_PER_INSTALLATION": str(RUNS),
            **rig.e2b_settings(cloud),
        }
        cloud.concurrency = 4 * RUNS
        world = stack.enter_context(slow_world(**settings))
        start_runs(world, REPOSITORIES, RUNS // REPOSITORIES)
        status = Path(f"/proc/{world.service.process.pid}/status").read_text()
        sandboxes = len(cloud.running)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
    reached = f"{peak:.0f} MB, with {sandboxes} sandboxes"
    yield Row(f"{RUNS} runs at once in one worker", "≤ 500 MB", reached, peak <= 500)


def help_text() -> Iterator[Row]:
    command, times = [Path(sys.executable).with_name("reprobot"), "--help"], []
    for _ in range(11):
        began = time.monotonic()
        subprocess.run(command, env=rig.environment({}), check=True, capture_output=True)
        times.append(time.monotonic() - began)
    yield Row("`reprobot --help`", "≤ 0.3 s", f"{median(times):.2f} s", median(times) <= 0.3)


def main() -> int:
    measures = {"deliveries": deliveries, "reaction": reaction, "memory": memory, "help": help_text}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(measures))
    names = parser.parse_args().names or measures
    if unknown := set(names) - set(measures):
        parser.error(f"there is no measure called {', '.join(sorted(unknown))}")
    missed = False
    for name in names:
        for row in measures[name]():
            print(f"| {row.measure} | {row.target} | {row.reached} |", flush=True)
            missed |= not row.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
