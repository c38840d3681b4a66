"""The `reprobot reproduce` command: finds a failing test for an issue, and changes nothing."""

from collections.abc import Sequence
from pathlib import Path

from bot import report
from bot.cli.issue import read_task
from bot.cli.local_run import run_locally
from bot.cli.logs import configure_logs
from bot.cli.run_output import save_page
from bot.cli.terminal import print_json, print_result, print_status
from bot.cli.wiring import local_source
from bot.report.run_log.log import RunLog
from bot.run.prepare import check_size
from bot.settings import Settings
from bot.text import decode


async def reproduce(
    repo: Path, issue: str, sandbox: str | None, *, attach: Sequence[Path], yes: bool, as_json: bool
) -> int:
    settings = Settings.load()
    configure_logs(settings.redactor())
    task = (await read_task(issue, settings, attach)).model_copy(update={"first_goal": "reproduce"})
    source = await local_source(settings, repo, "HEAD")
    await check_size(source.mirror, source.base)
    outcome, run_context = await run_locally(settings, sandbox, task, source, yes=yes)

    journal, redact, found = run_context.journal, run_context.redact, outcome.reproduction
    text = report.ending(task, outcome, journal.events, redact=redact, on_github=False)
    if not as_json:
        print_result(text)
    log = RunLog(journal.run_id, task, journal.events, outcome, redact)
    page = save_page(settings, log, log.id)
    if as_json:
        print_json(
            {
                "outcome": outcome.kind,
                "patch": redact(decode(found.patch)) if found else "",
                "description": text,
                "first_bad_commit": found.first_bad_commit if found else None,
                "cost_usd": round(outcome.cost_usd, 6),
                "page": page and str(page),
            }
        )
    print_status(outcome.kind, "bold")
    return 0 if outcome.kind == "reproduced" else 1
