"""What a proof costs: `reprobot prove` on a one-hunk fix, against one bare run of the suite.

    python bench/proof.py [--suite SECONDS] [--files N] [--verbose]

The project has a pytest suite of 30 s in 30 files, and ruff. Its set-up adds 30,000 files to those
of pytest. The fix changes one line, and adds a test to one of the files. A first `prove` caches the
snapshot and base's results in the local sandbox. The second is timed from the start of its process,
to the verdict on its standard output and to its exit. Exits 1 if a target is missed.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import project

from standins import rig

VERDICT_TARGET = 1.4
END_TARGET = 1.7
MODULES = 30
CONFIG = """\
setup:
  - python3 -m venv ~/venv && ~/venv/bin/pip install pytest
  - python3 make_dependencies.py ~/venv/lib/*/site-packages {files}
test:
  runner: pytest
  command: ~/venv/bin/python -m pytest
"""
MAKE_DEPENDENCIES = """\
import sys
from pathlib import Path

for number in range(int(sys.argv[2])):
    folder = Path(sys.argv[1], f"package_{number // 100}", f"part_{number // 10}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"module_{number}.py").write_text(f"VALUE = {number}\\n" * 100)
"""
NEW_TEST = "\n    def test_add(self):\n        self.assertEqual(calc.add(1, 2), 3)\n"


def prove(folder: Path, head: str, *, verbose: bool) -> tuple[str, float, float, str]:
    """Return the verdict, the seconds until it and until the end, and the progress output."""
    command = [*rig.REPROBOT, "prove", "--base", "base", "--head", head, "--sandbox", "local"]
    env = rig.environment({"REPROBOT_DATA_DIR": str(folder / "data")})
    log, start = folder / "progress", time.monotonic()
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, cwd=folder / "repo", env=env, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process,
    ):
        assert process.stdout
        verdict, known = process.stdout.readline().strip(), time.monotonic() - start
        details = process.stdout.read()
    ended, said = time.monotonic() - start, log.read_text() + details
    if verbose:
        print(said, file=sys.stderr)
    return verdict, known, ended, said


def bare(repo: Path) -> float:
    env = rig.environment({"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})  # the sandbox has no plugins
    command, start = [sys.executable, "-m", "pytest"], time.monotonic()
    subprocess.run(command, cwd=repo, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", type=float, default=30, metavar="SECONDS")
    parser.add_argument("--files", type=int, default=30_000, metavar="N")
    parser.add_argument("--verbose", action="store_true", help="show what each `prove` ran")
    options = parser.parse_args()
    files = project.files(CONFIG.format(files=options.files), options.suite, MODULES)
    files |= {"make_dependencies.py": MAKE_DEPENDENCIES, "ruff.toml": '[lint]\nselect = ["F"]\n'}
    fix = {
        "calc.py": project.SOURCE.replace("a - b", "a + b"),
        "tests/test_calc_0.py": files["tests/test_calc_0.py"] + NEW_TEST,
    }
    with TemporaryDirectory() as name:
        folder = Path(name)
        repo = project.commit(folder / "repo", files)
        subprocess.run(["git", "-C", repo, "branch", "base"], check=True)
        project.commit(repo, fix)
        prove(folder, "base", verbose=options.verbose)
        verdict, known, ended, said = prove(folder, "HEAD", verbose=options.verbose)
        suite = bare(repo)
    if verdict != "proved" or "set-up" in said or "tests on base" in said:
        sys.exit(f"The fix was not proved from the cache:\n{said}")
    rows = (("Verdict", known, VERDICT_TARGET), ("End", ended, END_TARGET))
    for what, seconds, target in rows:
        print(
            f"| {what} of `prove`, with {options.files:,} dependency files | at most {target} x "
            f"the bare suite | {seconds / suite:.2f} x ({seconds:.1f} s against {suite:.1f} s) |"
        )
    return int(any(seconds / suite > target for _, seconds, target in rows))


if __name__ == "__main__":
    sys.exit(main())
