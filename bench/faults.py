"""Runs under seeded faults: none may be lost, done twice or left without an answer.

Real `reprobot serve` processes, each with its own data folder, work on a two-file shell project
with a scripted model, so only the harness is on trial. Half of the runs fix an issue. The others,
in equal shares, reproduce a report, prove a fork's pull request, write its test, finish it, and
backport a fix. All the while:

- webhooks are dropped, duplicated and reordered;
- GitHub answers 429 and 5xx, also after a write took effect, fails pushes, refuses each token for
  its first second, and hides 30% of events from reads for a second;
- the model answers 429 and 5xx, and 5% of its streams end in an overload;
- 2% of all requests to the E2B stand-in fail, in every way that it knows.

Now and then a process gets kill -9 (on PostgreSQL half lose their disk too) or SIGSTOP for longer
than the worker timeout, a sandbox is killed, PostgreSQL is crashed, or the data folders' disk is
full for 15 s, which needs root to mount one. Once, GitHub is down until runs have given up on it.
The retries' deadlines are cut to seconds for that. The seed fixes the faults' order and odds, but
not the instruction at which one lands.

A run is lost unless it ends as its job should, or fails in that outage and says so once GitHub is
back. A model call is repeated if the same turn of the same issue was accepted before;
each run may have one for each death of a process that had it in flight, and none once that turn's
reply is in its journal.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from bench.fault_run.fleet import Fleet
from bench.fault_run.trial import Size, played
from bench.fault_run.verdict import CHECKS, judge
from standins import postgres


def measure(runs: int, shared: bool, options: argparse.Namespace) -> bool:
    faults = max(runs // options.runs_per_kill, 1)
    size = Size(
        runs,
        workers=options.workers if shared else 1,
        installations=min(options.installations, runs),
        kills=faults,
        lost_sandboxes=faults,
        restarts=max(runs // 60, 1) if shared else 0,
        freezes=max(runs // 50, 1),
        full_disks=0 if options.no_full_disk else max(runs // (50 if shared else 12), 1),
        outages=1,
    )
    where = f"{size.workers} PostgreSQL workers" if shared else "SQLite"
    began = time.monotonic()
    with (
        tempfile.TemporaryDirectory(prefix="reprobot-faults-") as folder,
        postgres.serve() if shared else nullcontext() as server,
        played(Path(folder).resolve(), size, options.seed, server, "e2b") as trial,
    ):
        verdict = judge(trial)
        if options.logs or verdict.misses:  # the same seed may never bring a miss back
            logs = options.logs or Path(tempfile.mkdtemp(prefix="reprobot-fault-logs-"))
            keep_logs(trial.fleet, logs, "postgresql" if shared else "sqlite")
    name = f"{runs} runs on {where}"
    for check in CHECKS:
        print(f"| {name}: {check} | 0 | {verdict.counts[check]} |")
    print(
        f"| {name}: repeated model calls | ≤ {verdict.interrupted}, the runs in flight at "
        f"{len(trial.fleet.dead)} deaths | {verdict.repeats} |",
        flush=True,
    )
    print(f"| {name}: failed in the outage, in words | | {verdict.failed_in_outage} |")
    untried = [fault for fault, times in trial.done.items() if not times]
    untried += [] if verdict.failed_in_outage else ["an outage that a run gave up on"]
    print(f"| {name}: kinds of fault that hit nothing | 0 | {len(untried)} |")
    verdict.misses += [("hit nothing", fault) for fault in untried]
    done = ", ".join(f"{fault}: {times}" for fault, times in trial.done.items())
    print(f"{name}, seed {options.seed}, {time.monotonic() - began:.0f} s. {done}", file=sys.stderr)
    for machine in trial.fleet.exited:
        print(f"A process stopped by itself: {machine.last_words}", file=sys.stderr)
    for check, place in verdict.misses:
        print(f"{check}: {place}", file=sys.stderr)
    return not verdict.misses


def keep_logs(fleet: Fleet, folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, machine in enumerate([*fleet.dead, *fleet.machines]):
        lines = (f"{json.dumps(line)}\n" for line in machine.log)
        (folder / f"{name}-{number}.jsonl").write_text("".join(lines))
    print(f"The processes' logs are in {folder}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--postgresql", type=int, default=200, metavar="RUNS")
    parser.add_argument("--sqlite", type=int, default=50, metavar="RUNS")
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--installations", type=int, default=10)
    parser.add_argument("--runs-per-kill", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-full-disk", action="store_true", help="for a user other than root")
    parser.add_argument("--logs", type=Path, help="where to keep logs, even if nothing is missed")
    options = parser.parse_args()
    if os.geteuid() and not options.no_full_disk:
        parser.error("Mounting a disk to fill needs root. Run as root, or with --no-full-disk.")
    trials = [(options.postgresql, True), (options.sqlite, False)]
    held = [measure(runs, shared, options) for runs, shared in trials if runs]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
