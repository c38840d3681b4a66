"""The `reprobot runs` commands: list, show, stop and retry the runs in the service's database."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Any

from bot.cli.pages import print_page
from bot.cli.terminal import print_json, print_result, print_status
from bot.cli.wiring import open_database
from bot.domain.events import MaintainerMessage
from bot.errors import UsageError
from bot.report.cleaning import cleaned
from bot.service.jobs import job_of
from bot.service.stored_runs import log_of, log_url
from bot.settings import Settings
from bot.store import Journal, Run, RunState, Store, tables


async def list_runs(repository: str, state: str, limit: int, *, as_json: bool) -> int:
    settings = Settings.load()
    with closing(open_database(settings)) as database:
        runs = await Store(database).runs.latest(100_000 if repository or state else limit)
    runs = [run for run in runs if repository.lower() in ("", run.repository.lower())]
    runs = [run for run in runs if state in ("", run.public_state)][:limit]
    redact = settings.redactor()
    runs = [run.model_copy(update={"title": cleaned(run.title, redact)}) for run in runs]
    if as_json:
        print_json({"runs": [_public_json(run) for run in runs]})
    elif not runs:
        print_status("No runs.")
    for run in () if as_json else runs:
        when, title = f"{run.created_at:%Y-%m-%d %H:%M}", " ".join(run.title.split())[:60]
        where = f"{run.repository}#{job_of(run).number(run)}"
        print_result(
            f"{run.id}  {when}  {run.public_state:<14} ${run.cost_usd:<6.2f} {where}  {title}"
        )
    return 0


async def show(run_id: str, *, whole: bool, as_json: bool) -> int:
    async with _open_run(run_id) as (_, run, journal):
        settings = Settings.load()
        log = log_of(run, journal, settings.redactor(), github_url=None)
        url = log_url(settings, run)
    if as_json:
        print_json(_public_json(run) | log.public() | {"url": url})
    else:
        print_page(log, whole=whole)
    if url and not as_json:
        print_status(f"\nIts page: {url}")
    return 0


async def stop(run_id: str) -> int:
    async with _open_run(run_id) as (store, run, _):
        if (await store.runs.request_stop(run, "The operator stopped it.")).finished:
            raise UsageError(f"Run {run.id} has ended already, as {run.outcome}.")
    print_status(f"Run {run.id} will stop within a few seconds of a worker seeing this.")
    return 0


async def retry(run_id: str) -> int:
    async with _open_run(run_id) as (store, run, journal):
        later = await store.runs.find(repository_id=run.repository_id, issue=run.issue)
        if run.state is not RunState.UNSUCCESSFUL:
            raise UsageError(
                f"Run {run.id} is {run.public_state}, so there is nothing to try again."
            )
        if later[-1].id != run.id:
            raise UsageError(f"That issue has had another run since: {later[-1].id}.")
        pulls = await store.pulls.find(repository_id=run.repository_id, number=run.pull)
        if pulls and pulls[0].state != "open":
            raise UsageError(
                f"Its pull request, #{run.pull}, is {pulls[0].state}. To try again, say `/agent` "
                "on the issue."
            )
        await journal.append(MaintainerMessage(key=f"operator-{secrets.token_hex(4)}"))
        await store.runs.reopen(run)
    print_status(f"Run {run.id} will resume from the work so far.")
    return 0


@asynccontextmanager
async def _open_run(run_id: str) -> AsyncIterator[tuple[Store, Run, Journal]]:
    settings = Settings.load()
    with closing(open_database(settings)) as database:
        store = Store(database)
        found = await store.runs.find(tables.runs.c.id.startswith(run_id, autoescape=True))
        if len(found) != 1:
            how_many = "More than one" if found else "No"
            raise UsageError(f"{how_many} run's id begins with `{run_id}`. See `reprobot runs`.")
        yield store, found[0], await Journal.open(database, found[0].id)


def _public_json(run: Run) -> dict[str, Any]:
    fields = {"id", "repository", "issue", "pull", "title", "created_at", "cost_usd"}
    return run.model_dump(mode="json", include=fields) | {"state": run.public_state}
