"""The time per turn and the peak memory of `reprobot fix`, beside those of mini-swe-agent.

    python bench/turns.py [--mini VENV]

One scripted loopback model has each run `seq 1 1000` for 100 turns. A turn is the mean time from
the end of a reply to the start of the next request, and memory is the peak of the largest process.
Reprobot uses the local sandbox and its journal. mini-swe-agent, installed from PyPI into a
throwaway venv, uses its quiet agent and no sandbox, and saves its trajectory. The two alternate,
and the median of three rounds counts. Exits 1 if a target is missed.
"""

import argparse
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from select import select
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

import project

from standins import rig
from standins.claude import StandIn, Step, call, last_results

TURNS = 100
MODEL = "claude-sonnet-5-5"
MINI = ("mini-swe-agent==2.4.6", "litellm==1.114.2")
# This litellm loads its parts on demand, and `mini` uses one without importing it.
START_MINI = "import litellm.cost_calculator; from minisweagent.run.mini import app; app()"
CONFIG = "setup: []\ntest:\n  command: python3 -m unittest\n"
OUTPUT = re.compile(r"999(\n|\\n)1000")  # mini-swe-agent quotes it as JSON
TIME_TARGET = 0.5
MEMORY_TARGET = 0.6
# A child's peak starts at its parent's, so a small parent has to stand in between.
PEAK = """
import os, sys
usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)[2]
open(sys.argv[1], "w").write(str(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)))
"""


@dataclass(frozen=True)
class Cost:
    milliseconds: float
    megabytes: float


class TimedModel(StandIn):
    def __init__(self, last: Step) -> None:
        super().__init__([call("bash", command="seq 1 1000")] * TURNS + [last])
        self.asked: list[float] = []
        self.answered: list[float] = []

    async def _messages(self, front: Any, http: Any) -> Any:
        self.asked.append(time.perf_counter())
        response = await super()._messages(front, http)

        async def answer(*connection: Any) -> None:
            await response(*connection)
            self.answered.append(time.perf_counter())

        return answer


def measure(command: Sequence[str], env: Mapping[str, str], folder: Path, last: Step) -> Cost:
    """Measure a command's time per turn and peak memory. Its HTTP proxy never answers."""
    peak = folder.parent / "peak"
    with TimedModel(last).running(0) as model, socket.create_server(("127.0.0.1", 0)) as dead_end:
        proxy = f"http://127.0.0.1:{dead_end.getsockname()[1]}"
        routes = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1"}
        own = {"PATH": os.environ["PATH"], **rig.claude_settings(model)}
        done = subprocess.run(
            [sys.executable, "-S", "-c", PEAK, peak, *command],
            env={**own, **routes, **env},
            cwd=folder,
            input=project.ISSUE,
            capture_output=True,
            text=True,
        )
        if select([dead_end], [], [], 0)[0]:
            sys.exit(f"{command[0]} tried to reach something other than the loopback model.")
    worked = sum(bool(OUTPUT.search(last_results(request)[0])) for request in model.requests)
    if worked != TURNS or model.refused:
        said = (done.stdout + done.stderr)[-2_000:]
        sys.exit(f"{command[0]} made {worked} of {TURNS} turns. {model.refused}\n{said}")
    gaps = [start - end for end, start in zip(model.answered[:-1], model.asked[1:], strict=True)]
    return Cost(mean(gaps) * 1e3, int(peak.read_text()) / 1e6)


def reprobot(repo: Path) -> Cost:
    settings = {
        "REPROBOT_DATA_DIR": str(repo.parent / "data"),
        "HOME": str(Path.home()),  # version managers find the sandbox's tools by it
        "REPROBOT_MODEL": MODEL,
        # Room for every turn in one conversation, as mini-swe-agent has.
        "REPROBOT_CONTEXT_TOKENS": "900000",
        "REPROBOT_BUDGET_TURNS": str(2 * TURNS),
        "REPROBOT_BUDGET_USD": "90",
    }
    command = [*rig.REPROBOT, "fix", "--issue", "-", "--sandbox", "local"]
    return measure(command, settings, repo, call("give_up", reason="That was the last turn."))


def mini(repo: Path, venv: Path) -> Cost:
    settings = {
        "HOME": str(repo.parent),
        "MSWEA_CONFIGURED": "true",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    }
    command = [
        *(str(venv / "bin/python"), "-c", START_MINI),
        *("--agent-class", "default", "--model", f"anthropic/{MODEL}"),
        *("--task", project.ISSUE, "--cost-limit", "0", "--output", str(repo.parent / "mini.json")),
    ]
    finish = call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    return measure(command, settings, repo, finish)


def install_mini(venv: Path) -> Path:
    for step in (["venv", venv], ["pip", "install", "--compile-bytecode", "--python", venv, *MINI]):
        command = [sys.executable, "-m", "uv", "--quiet", *step]
        subprocess.run(command, check=True, env=rig.environment({"UV_PYTHON": sys.executable}))
    return venv


def report(measured: str, unit: str, target: float, pairs: Sequence[tuple[float, float]]) -> bool:
    ours, theirs = map(median, zip(*pairs, strict=True))
    reached = f"{ours / theirs:.2f} x ({ours:.0f} {unit} against {theirs:.0f} {unit})"
    print(f"| {measured} | at most {target} x mini-swe-agent's | {reached} |")
    return ours / theirs <= target


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mini", type=Path, help="a venv that has mini-swe-agent already")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        venv = (arguments.mini or install_mini(folder / "venv")).absolute()
        repo = project.commit(folder / "repo", project.files(CONFIG, suite_seconds=0))
        rounds = [(reprobot(repo), mini(repo, venv)) for _ in range(arguments.rounds)]
    times = [(ours.milliseconds, theirs.milliseconds) for ours, theirs in rounds]
    peaks = [(ours.megabytes, theirs.megabytes) for ours, theirs in rounds]
    met = [
        report(f"Time per turn, over {TURNS} turns", "ms", TIME_TARGET, times),
        report("Peak memory of `reprobot fix`", "MB", MEMORY_TARGET, peaks),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
