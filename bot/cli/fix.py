"""`reprobot fix`."""

import logging
import secrets
from contextlib import closing
from pathlib import Path

from bot import report
from bot.cli.issue import read_task
from bot.cli.logs import configure_logs
from bot.cli.terminal import exit_code, print_json, print_result, run_json, show_progress, tell
from bot.cli.wiring import local_mirror, open_database, open_means
from bot.domain import Outcome, Task
from bot.errors import ReprobotError, UsageError
from bot.run import Source, run_task, with_commits
from bot.run.branch import PREFIX, branch_for
from bot.run.outcome import failed
from bot.settings import Settings
from bot.store import Journal
from bot.workspace import Identity, Mirror, Remote, read_config

AUTHOR = Identity("Reprobot", "reprobot@localhost")


async def fix(repo: Path, issue: str, sandbox: str | None, *, as_json: bool) -> int:
    settings = Settings.load()
    redact = settings.redactor()
    configure_logs(redact, logging.WARNING)
    task = await read_task(issue, settings)
    name, mirror = await local_mirror(settings, repo)
    remote = Remote(str(repo))
    base = await mirror.fetch(remote, "HEAD")
    await read_config(mirror, base)  # a mistake there is the caller's, not a run's outcome
    if (clash := PREFIX.rstrip("/")) in await mirror.branches(remote, clash):
        raise UsageError(f"git cannot keep {PREFIX}… branches beside one named {clash}. Rename it.")

    with closing(open_database(settings)) as database:
        journal = Journal(database, secrets.token_hex(8), redact)
        journal.watch(show_progress)
        async with open_means(settings, sandbox) as means:
            outcome = await run_task(task, Source(name, mirror, base, base), means, journal)

    branch = None
    if outcome.offers_change:
        try:
            outcome, branch = await _leave_branch(task, outcome, mirror, remote, journal)
        except ReprobotError as error:
            outcome = failed(outcome, error, redact)
    if branch:
        text = report.description(task, outcome, journal.events, redact=redact, local=True).body
    else:
        text = report.ending(task, outcome, journal.events, redact=redact, label=None)
    if as_json:
        print_json(run_json(outcome, branch, text))
    else:
        print_result(text)
    tell(f"{outcome.kind}: the change is on {branch}" if branch else outcome.kind, "bold")
    return exit_code(outcome.kind)


async def _leave_branch(
    task: Task, outcome: Outcome, mirror: Mirror, remote: Remote, journal: Journal
) -> tuple[Outcome, str]:
    messages = report.commit_messages(task, outcome, redact=journal.redact)
    outcome, commits = await with_commits(outcome, mirror, messages, AUTHOR, journal.events[0].at)
    branch = branch_for(task, commits.head, await mirror.branches(remote, PREFIX))
    await mirror.push(remote, commits.head, branch)
    return outcome, branch
