"""The `reprobot fix --pr` command: turns a labelled issue into a pull request, with a token."""

import json
import logging
import os
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL

from bot.cli.issue import parse_issue_url
from bot.cli.logs import configure_logs
from bot.cli.run_output import exit_code, run_json, save_page
from bot.cli.terminal import print_json, print_result, print_status
from bot.cli.wiring import open_run_services
from bot.domain import Outcome
from bot.errors import UsageError
from bot.github.api.fixed_token import NO_INSTALLATION, FixedToken
from bot.github.api.repository import Repo
from bot.github.models import storable
from bot.github.transport import GitHubError
from bot.github.webhooks import IssuesEvent, masked
from bot.redaction import Redactor
from bot.service.context import Context
from bot.service.run_page import log_of
from bot.service.single_run import Result, event_for, run_once
from bot.settings import Settings
from bot.store import Database, Run
from sandbox.registry import provider_class

SKIPPED = "skipped"
"""The outcome of a job that had nothing to do."""


async def fix_pr(issue: str | None, sandbox: str | None, *, yes: bool, as_json: bool) -> int:
    settings, token = _settings(), _take_token()
    redact = Redactor([token], settings.redactor())
    configure_logs(redact, logging.INFO)
    if not provider_class(name := sandbox or settings.sandbox_name).capabilities.confines:
        raise UsageError(
            f"--pr cannot use the sandbox `{name}`, where the model's commands could read "
            "GITHUB_TOKEN and every other secret. Use local, container or e2b."
        )
    if issue:
        event, (full_name, number) = None, parse_issue_url(issue, settings)
    else:
        event = _read_event()
        full_name, number = event.repository.full_name, event.issue.number

    app = FixedToken(settings, token)
    repo = await _open_repo(app, full_name)
    labelled = masked(event or await event_for(repo, number), redact)
    assert isinstance(labelled, IssuesEvent)
    # Not the service's database, whose workers would take the run for one of theirs.
    url = URL.create("sqlite", database=str(settings.data_folder() / "fix-pr.db"))
    async with open_run_services(settings, sandbox, full_name) as services:
        with closing(Database(url.render_as_string())) as database:
            mirrors = settings.data_folder("mirrors")
            context = Context(app, database, settings, lambda _: services, mirrors, redact)
            result = await run_once(context, repo, labelled, approve=yes)
            if result and result.run:
                return await _report_run(context, result.run, result, as_json=as_json)
    return _report_skip(result, as_json=as_json)


def _settings() -> Settings:
    """Load the settings. In a job, GitHub's address defaults to the one that made the token."""
    settings = Settings.load()
    changes: dict[str, str | None] = {"public_url": None}  # no server shows this run's page
    if (
        url := os.environ.get("GITHUB_API_URL")
    ) and "github_api_url" not in settings.model_fields_set:
        changes["github_api_url"] = url.rstrip("/")
    return settings.model_copy(update=changes)


def _take_token() -> str:
    """Return the token, and remove it from the environment so that no child process has it."""
    token = os.environ.pop("GITHUB_TOKEN", "").strip()
    if not token:
        raise UsageError(
            "GITHUB_TOKEN is not set. --pr needs a token that can write the repository's "
            "contents, issues and pull requests."
        )
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise UsageError("GITHUB_TOKEN has a space or a symbol that no token has. Copy it again.")
    return token


def _read_event() -> IssuesEvent:
    """Read the event that started this job, which has the issue as it was when labelled."""
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        raise UsageError("--pr needs --issue URL, or a job's event in GITHUB_EVENT_PATH.")
    try:
        payload = json.loads(Path(path).read_bytes(), object_hook=storable)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else f"it is not JSON ({error})"
        raise UsageError(f"GITHUB_EVENT_PATH is {path}, which cannot be read: {cause}.") from None
    match payload:
        case {"action": "labeled" | "opened", "issue": _, "repository": _, "sender": _}:
            ours = {"name": "issues", "installation": {"id": NO_INSTALLATION}}
            try:
                return IssuesEvent.model_validate(payload | ours)
            except ValueError as error:
                raise UsageError(f"The event in {path} is malformed: {error}") from None
    raise UsageError(
        f"The event in {path} is not the labelling of an issue. Start the job with "
        "`on: {issues: {types: [labeled]}}`, or give --issue URL."
    )


async def _open_repo(app: FixedToken, full_name: str) -> Repo:
    try:
        return await app.repo_named(full_name)
    except GitHubError as error:
        if error.is_transient:
            raise
        raise UsageError(
            f"{error}\nCheck that GITHUB_TOKEN has not expired, and has access to {full_name}."
        ) from None


async def _report_run(context: Context, run: Run, result: Result, *, as_json: bool) -> int:
    url = result.pull and result.pull.html_url
    log = log_of(run, await context.journal_of(run.id), context.redact, context.settings.github_url)
    outcome = log.outcome or Outcome(kind="failed")
    page = save_page(context.settings, log, run.id)
    if as_json:
        print_json(run_json(outcome, run.branch, result.said, page) | {"pull_request": url})
    else:
        print_result(result.said)
    if run.reason and not url:
        print_status(context.redact(f"{run.reason.code}: {run.reason.detail}"))
    print_status(f"{outcome.kind}: {url}" if url else outcome.kind, "bold")
    return exit_code(outcome.kind)


def _report_skip(result: Result | None, *, as_json: bool) -> int:
    pull = result and result.pull
    why = (
        "This labelling has had its run. For another, remove the label and add it again."
        if result
        else "The event is not about the label that starts a run."
    )
    if as_json:
        nothing = run_json(Outcome(kind="stopped"), pull.head.ref if pull else None, why, None)
        counts = {"attempts": 0, "attempt": 0}
        print_json(nothing | counts | {"outcome": SKIPPED, "pull_request": pull and pull.html_url})
    print_status(f"{SKIPPED}: {why} {pull.html_url if pull else ''}".rstrip(), "bold")
    return 1 if result and not pull else 0
