"""`reprobot demo`: the real service, against stand-ins for GitHub and for the model."""

import asyncio
import re
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import standins.claude
import standins.github
from bot.cli.run_output import exit_code, run_json, save_page, show_progress
from bot.cli.terminal import print_json, print_result, print_status
from bot.cli.wiring import make_provider, open_database
from bot.errors import ReprobotError
from bot.github.setup import read_manifest
from bot.redaction import Redactor
from bot.service.run_page import log_of
from bot.settings import MODEL_SETTINGS, Settings, data_dir, variable
from bot.store import Database, Journal, Run, Store
from sandbox import SandboxUnavailable
from standins import rig, sample

SCRIPTED = (
    "The model's replies were scripted, and GitHub was a stand-in on this machine. The service, "
    "the sandbox, the tests and the proof were real. Use --live to let the real model try."
)
LIVE = "The model was real. GitHub was a stand-in on this machine."

_Follow = Callable[[standins.github.Issue], dict[str, Any]]
"""Waits for the run that was just asked for there, and returns its JSON."""


class DemoFailed(ReprobotError):
    code = "demo_failed"


def demo(*, live: bool, as_json: bool) -> int:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="reprobot-demo-")))
        settings = Settings.model_construct(data_dir=folder / "data")
        model = _real_model() if live else _scripted_model(stack)
        sandbox = asyncio.run(_choose_sandbox(settings, live=live))
        github = stack.enter_context(rig.serve_github(folder, read_manifest()))
        print_status(f"Starting Reprobot with {'the real' if live else 'a scripted'} model", "bold")
        own = {"REPROBOT_DATA_DIR": str(settings.data_dir), "REPROBOT_SANDBOX": sandbox}
        try:
            service = stack.enter_context(
                rig.run_service(github, own | model | rig.github_settings(github, folder))
            )
            database = stack.enter_context(closing(open_database(settings)))
            repo = github.create_repo(sample.NAME, sample.files())
            repo.grant("maintainer", "write")
            follow = partial(_follow_run, service, database, repo, live=live, quiet=as_json)
            runs = _fix_and_revise(repo, follow)
            others = {"reproduce": _triage(repo, follow)}
            # A fork's code never runs unconfined, so there the contributor uses a branch.
            theirs = repo if sandbox == "unconfined" else repo.fork("contributor")
            others["prove"] = _prove_contribution(repo, theirs, follow)
        except (ChildProcessError, TimeoutError) as error:
            raise DemoFailed(str(error)) from None
    if as_json:
        print_json({"runs": runs, "other_jobs": others})
    print_status(f"\n{LIVE if live else SCRIPTED}", "bold")
    return max(exit_code(run["outcome"]) for run in runs)


def _fix_and_revise(repo: standins.github.Repo, follow: _Follow) -> list[dict[str, Any]]:
    """Label the sample issue, then review the fix, as a maintainer. Return each run's JSON."""
    issue = repo.open_issue("reporter", sample.TITLE, sample.BODY)
    print_status(
        f"A maintainer labels {sample.NAME}#{issue.number} `agent`: {sample.TITLE}", "bold"
    )
    issue.label("agent", by="maintainer")
    runs = [follow(issue)]
    if runs[0]["outcome"] != "proved":
        return runs

    pull = repo.pulls[-1]
    changed = next((file for file in pull.files if file.path == sample.SOURCE), pull.files[0])
    print_status(f"\nThe maintainer reviews {changed.path}: {sample.REVIEW}", "bold")
    thread = pull.review_comment(
        "maintainer", changed.path, sample.first_added_line(changed.patch or ""), sample.REVIEW
    )
    runs.append(follow(issue))
    for reply in thread.replies:
        print_status(f"Reprobot replies in the thread: {_as_displayed(reply.body)}", "bold")
    return runs


def _triage(repo: standins.github.Repo, follow: _Follow) -> dict[str, Any]:
    issue = repo.open_issue("reporter", sample.REPORT_TITLE, sample.REPORT)
    print_status(f"\nThe maintainer says `/agent reproduce` on a report: {issue.title}", "bold")
    issue.comment("maintainer", "/agent reproduce")
    return follow(issue)


def _prove_contribution(
    repo: standins.github.Repo, theirs: standins.github.Repo, follow: _Follow
) -> dict[str, Any]:
    theirs.commit("days", sample.contribution(), by="contributor", message=sample.CONTRIBUTION)
    pull = repo.open_pull("contributor", "days", sample.CONTRIBUTION, fork=theirs)
    print_status(f"\nThe maintainer says `/agent prove` on a pull request: {pull.title}", "bold")
    pull.comment("maintainer", "/agent prove")
    return follow(pull)


def _follow_run(
    service: rig.ServiceProcess,
    database: Database,
    repo: standins.github.Repo,
    issue: standins.github.Issue,
    *,
    live: bool,
    quiet: bool,
) -> dict[str, Any]:
    """Follow the next run to its end, and print its pull request or else its last comment."""
    run, journal = asyncio.run(_watch(service, database))
    pull = next((each for each in repo.pulls if each.number == run.pull), None)
    text = (pull or issue.comments[-1]).body or ""
    if not quiet:
        heading = f"# Pull request #{pull.number}: {pull.title}\n\n" if pull else ""
        print_result(f"\n{heading}{_as_displayed(text)}")
    log = replace(
        log_of(run, journal, Redactor(), github_url=None), caveat=LIVE if live else SCRIPTED
    )
    assert log.raw_outcome
    # Save the page in the real data folder, since the demo's own is temporary.
    page = save_page(Settings.model_construct(data_dir=data_dir()), log, f"demo-{run.job_kind}")
    return run_json(log.raw_outcome, run.branch, text, page)


def _as_displayed(markdown: str) -> str:
    """Return Markdown as GitHub first shows it: details collapsed, and our marker hidden."""
    folded = re.sub(r"(?s)<details><summary>(.*?)</summary>.*?\n</details>", r"▶ \1", markdown)
    return folded.rpartition("<!-- reprobot")[0].strip()


async def _watch(service: rig.ServiceProcess, database: Database) -> tuple[Run, Journal]:
    """Show a run's journal as the service writes it."""
    done = {line["run"] for line in service.log if line["event"] == "finished"}
    began = await asyncio.to_thread(
        service.wait_for, lambda line: line["event"] == "admitted" and line["run"] not in done, 60
    )
    ending = {"event": "finished", "run": began["run"]}.items()
    end = asyncio.create_task(
        asyncio.to_thread(service.wait_for, lambda line: ending <= line.items(), 3600)
    )
    shown = 0
    while True:
        over, _ = await asyncio.wait([end], timeout=0.2)
        journal = await Journal.open(database, began["run"])
        for event in journal.events[shown:]:
            show_progress(event)
        shown = len(journal.events)
        if over:
            await end
            (run,) = await Store(database).runs.find(id=journal.run_id)
            return run, journal


def _scripted_model(stack: ExitStack) -> dict[str, str]:
    return rig.claude_settings(
        stack.enter_context(
            standins.claude.serve(
                [*sample.fix_script(), *sample.revision_script(), *sample.triage_script()]
            )
        )
    )


def _real_model() -> dict[str, str]:
    """Return the operator's model settings as environment variables."""
    real = Settings.load()
    real.require(*real.model_needs)
    values = real.values_for("", [*MODEL_SETTINGS, "budget_usd"])
    return {variable(name): value for name, value in values.items()}


async def _choose_sandbox(settings: Settings, *, live: bool) -> str:
    """Return "local", or "unconfined" if that is unavailable and the model is scripted.

    A real model's commands never run unconfined, so with `live` the service's own probe decides.
    """
    if not live:
        try:
            await make_provider(settings, "local").probe()
        except SandboxUnavailable as error:
            print_status(
                f"{error}\nThe scripted commands will run in a plain folder instead.", "yellow"
            )
            return "unconfined"
    return "local"
