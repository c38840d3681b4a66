"""The Action's main step: runs the command for the job's event, and sets the step's outputs."""

import json
import os
import secrets
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any, NoReturn

SANDBOXES = ("local", "container", "e2b")


def main() -> int:
    must_prove, sandbox = flag("fail-if-unproved"), given("sandbox")
    if sandbox not in SANDBOXES:
        fail(
            f"The input sandbox must be one of {', '.join(SANDBOXES)}. Without one, the "
            "repository's code could read every secret of the job."
        )
    match os.environ["GITHUB_EVENT_NAME"]:
        case "pull_request":
            code, result = prove(sandbox)
        case "issues":
            code, result = fix(sandbox)
        case other:
            fail(f"Reprobot's Action runs on pull_request and on issues, not on {other}.")
    outcome = result.get("outcome") or result["verdict"]
    saved = work_folder() / f"result-{secrets.token_hex(4)}.json"
    saved.write_text(json.dumps(result), encoding="utf-8")
    outputs = {
        "outcome": outcome,
        "pull-request": result.get("pull_request"),
        "json": saved,
        "page": result.get("page"),
    }
    append("GITHUB_OUTPUT", "\n".join(f"{name}={value or ''}" for name, value in outputs.items()))
    if code and (must_prove or outcome == "failed"):
        print(f"::error::Reprobot's outcome is {outcome}. The job's summary says why.")
        return 1
    return 0


def prove(sandbox: str) -> tuple[int, dict[str, Any]]:
    """Prove the pull request's own head, not the merge commit that is checked out."""
    pull = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
    base, head, clone = pull["base"], pull["head"], Path(given("path")).absolute()
    history = ["git", "-C", str(clone), "merge-base", "--end-of-options", base["sha"], head["sha"]]
    if (found := subprocess.run(history, capture_output=True, text=True)).returncode:
        fail(
            f"{clone} lacks the pull request's history. Run actions/checkout first, with "
            f"fetch-depth: 0, since its default is a shallow clone. {found.stderr}".strip()
        )
    is_fork = (head["repo"] or {}).get("id") != base["repo"]["id"]  # null once it is deleted
    return reprobot(
        *("prove", str(clone), f"--base={base['sha']}", f"--head={head['sha']}"),
        *(f"--claim={given('claim')}", f"--sandbox={sandbox}", *(["--fork"] if is_fork else [])),
        f"--summary={os.environ['GITHUB_STEP_SUMMARY']}",
    )


def fix(sandbox: str) -> tuple[int, dict[str, Any]]:
    keys = {"GITHUB_TOKEN": given("github-token"), "ANTHROPIC_API_KEY": given("anthropic-api-key")}
    code, result = reprobot(
        *("fix", "--pr", f"--sandbox={sandbox}", *(["--yes"] if flag("approve") else [])),
        **{name: value for name, value in keys.items() if value},
    )
    append("GITHUB_STEP_SUMMARY", result["description"])
    return code, result


def reprobot(*arguments: str, **keys: str) -> tuple[int, dict[str, Any]]:
    """Run the command, and return its exit code and JSON. Fail the step if it gave no result."""
    # A hosted runner's disk is smaller than the usual cache.
    defaults = {"REPROBOT_DATA_DIR": str(work_folder() / "data"), "REPROBOT_CACHE_GB": "5"}
    inherited = {name: v for name, v in os.environ.items() if not name.startswith("INPUT_")}
    command = [sys.executable, "-I", "-m", "bot.cli", *arguments, "--json"]
    # The runner obeys lines such as ::error:: in a log, and this one quotes strangers' text.
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    with subprocess.Popen(
        command, env=defaults | inherited | keys, stdout=subprocess.PIPE, stderr=sys.stdout
    ) as process:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: process.terminate())
        out, _ = process.communicate()
    print(f"\n::{resume}::", flush=True)
    if not out:
        fail("Reprobot ended without a result. The end of this step's log says why.")
    return process.returncode, json.loads(out)


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def flag(name: str) -> bool:
    if (value := given(name).lower()) not in ("true", "false"):
        fail(f"The input {name} must be true or false.")
    return value == "true"


def work_folder() -> Path:
    return Path(os.environ["RUNNER_TEMP"], "reprobot")


def append(variable: str, text: str) -> None:
    """Add a line to the runner's file that this variable names."""
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        print(text, file=file)


def fail(message: str) -> NoReturn:
    print(f"::error::{' '.join(message.split()).replace('%', '%25')}")
    sys.exit(2)


if __name__ == "__main__":
    sys.exit(main())
