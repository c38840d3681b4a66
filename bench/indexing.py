"""The time and memory of `reprobot locate`, start-up included, cold and warm.

    python bench/indexing.py [CLONE ...]

It makes repositories of 2,000 and 20,000 files, each file different and of about 13 kB, and also
measures any clone that is given. Each warm answer is to a new issue. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

FILES = 2_000
COMMITS = 2_000
WARM_RUNS = 5
FUNCTION = '''
def {0}({1}, {2}=None):
    """{3} {4} the {5} of a {6}, or {7} if {8}."""
    if {1} is None or not {2}:
        raise ValueError("{9} needs {10}")
    for {11} in {1}.{12}({2}):
        {13} = {14}({11}, {15}={2})
    return {13}
'''


class Writer:
    """A generator of synthetic code whose words are as unevenly used as those of real code."""

    def __init__(self, seed: int, vocabulary: int) -> None:
        self.random = random.Random(seed)
        roots = ["".join(self.random.choices("etaoinshrdlucmfwyp", k=6)) for _ in range(15_000)]
        self.names = [
            "_".join(self.random.choices(roots, k=self.random.randint(1, 2)))
            for _ in range(vocabulary)
        ]
        self.odds = list(accumulate(1 / rank for rank in range(1, vocabulary + 1)))

    def words(self, count: int) -> list[str]:
        return self.random.choices(self.names, cum_weights=self.odds, k=count)

    def file(self) -> str:
        functions = min(1 + int(self.random.lognormvariate(3.1, 1)), 600)
        own = self.words(20 + 6 * functions)
        body = (FUNCTION.format(*self.random.choices(own, k=16)) for _ in range(functions))
        return f"from {own[0]} import {own[1]}\n" + "".join(body)

    def issue(self) -> str:
        return " ".join(self.words(8)) + "\n\n" + " ".join(self.words(200))


def commits(writer: Writer, files: int) -> Iterator[str]:
    """Yield a synthetic history in the format of `git fast-import`."""
    folders = writer.words(files // 20)
    paths = [
        f"{'tests' if n % 3 == 0 else 'src'}/{folders[n // 20]}/{writer.words(1)[0]}_{n}.py"
        for n in range(files)
    ]
    for number in range(COMMITS):
        message = " ".join(writer.words(10))
        yield f"commit refs/heads/main\ncommitter Bench <bench@example.invalid> {number} +0000\n"
        yield f"data {len(message)}\n{message}\n"
        for path in writer.random.sample(paths, 2) if number else paths:
            text = writer.file()
            yield f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"


def make(folder: Path, writer: Writer, files: int) -> Path:
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", folder], check=True)
    command = ["git", "-C", folder, "fast-import", "--quiet", "--depth=0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as importer:
        importer.stdin.writelines(commits(writer, files))
    return folder


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def locate(repo: Path, issue: str, data: str) -> Cost:
    ours = ("ANTHROPIC_", "E2B_", "GITHUB_", "REPROBOT_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    (file := Path(data, "issue.md")).write_text(issue)
    command = [sys.executable, "-m", "bot.cli", "locate", repo, "--issue", file, "--json"]
    began = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=env | {"REPROBOT_DATA_DIR": data}
    ) as process:
        answer = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status or not json.loads(answer)["files"]:
        sys.exit(f"`reprobot locate` found nothing in {repo}.")
    seconds = time.perf_counter() - began
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(name: str, repo: Path, issues: list[str]) -> tuple[Cost, float]:
    with TemporaryDirectory() as data:
        cold, *warm = (locate(repo, issue, data) for issue in issues)
    seconds, cpu = median(c.seconds for c in warm), median(c.cpu_seconds for c in warm)
    print(
        f"| {name} | {cold.seconds:.1f} s ({cold.cpu_seconds:.1f}) | {seconds:.2f} s ({cpu:.2f}) "
        f"| {max(cost.megabytes for cost in (cold, *warm)):.0f} MB |",
        flush=True,
    )
    return cold, seconds


def made_up(files: int) -> tuple[Cost, float]:
    writer = Writer(seed=files, vocabulary=50 * files)
    with TemporaryDirectory() as folder:
        repo = make(Path(folder, "repo.git"), writer, files)
        return measure(f"{files:,} files", repo, [writer.issue() for _ in range(1 + WARM_RUNS)])


def own_words(clone: Path) -> list[str]:
    """Return stand-in issues, each made of twenty of the clone's commit subjects."""
    command = ["git", "-C", clone, "log", "--no-merges", "-n20", "--format=%s"]
    return [
        subprocess.check_output([*command, f"--skip={20 * n}"], text=True, errors="replace")
        for n in range(1 + WARM_RUNS)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="*", type=Path)
    print("| Repository | Cold (CPU) | Warm (CPU) | Memory |\n|---|---|---|---|")
    for clone in parser.parse_args().clones:
        measure(str(clone), clone, own_words(clone))
    cold, warm = made_up(FILES)
    large, large_warm = made_up(10 * FILES)
    targets = {
        "cold in 6 s": cold.seconds <= 6,
        "warm in 1 s": warm <= 1,
        "ten times the files in twelve times the time": large.seconds <= 12 * cold.seconds
        and large_warm <= 12 * warm,
        "under 1 GB": large.megabytes < 1_000,
    }
    if missed := [target for target, met in targets.items() if not met]:
        sys.exit(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
