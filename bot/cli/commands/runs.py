"""The `reprobot runs` commands: list, show, stop and retry runs, and revoke their links."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Any

from rich.console import Console
from rich.markdown import Markdown
from rich.text import Text

from bot.cli.terminal import print_json, print_result, print_status
from bot.cli.wiring import open_database
from bot.domain.events import MaintainerMessage
from bot.errors import UsageError
from bot.report.cleaning import cleaned
from bot.report.figures import count, duration, money
from bot.report.markdown import blocks, quoted
from bot.report.run_log.log import RunLog
from bot.report.run_log.steps import Step
from bot.service.jobs import job_of
from bot.service.run_page import log_of
from bot.service.stored_runs import page_url
from bot.settings import Settings
from bot.store import Journal, Run, RunState, Store, tables
from bot.store.run_list import RunFilter, RunList

_MAX_LINES = 40
_DIFF_STYLES = {r"(?m)^\+.*": "green", r"(?m)^-.*": "red", r"(?m)^@.*": "cyan"}


async def list_runs(wanted: RunFilter, limit: int, *, as_json: bool) -> int:
    settings = Settings.load()
    with closing(open_database(settings)) as database:
        listed = await RunList(database).page(wanted, limit)
    redact = settings.redactor()
    runs = [run.model_copy(update={"title": cleaned(run.title, redact)}) for run, *_ in listed]
    if as_json:
        codes = [each.reason and each.reason.code for each in listed]
        rows = [_public_json(run) | {"reason": code} for run, code in zip(runs, codes, strict=True)]
        print_json({"runs": rows})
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
    settings = Settings.load()
    async with _open_run(settings, run_id) as (_, run, journal):
        log = log_of(run, journal, settings.redactor(), github_url=None)
        url = page_url(settings, run)
    if as_json:
        print_json(_public_json(run) | log.public() | {"url": url})
    else:
        _print_page(log, whole=whole)
    if url and not as_json:
        print_status(f"\nIts page: {url}")
    return 0


async def stop(run_id: str) -> int:
    async with _open_run(Settings.load(), run_id) as (store, run, _):
        if (await store.runs.request_stop(run, "The operator stopped it.")).finished:
            raise UsageError(f"Run {run.id} has ended already, as {run.outcome}.")
    print_status(f"Run {run.id} will stop within a few seconds of a worker seeing this.")
    return 0


async def retry(run_id: str) -> int:
    async with _open_run(Settings.load(), run_id) as (store, run, journal):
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


async def revoke(run_id: str) -> int:
    with closing(open_database(Settings.load())) as database:
        store = Store(database)
        run = await _find_run(store, run_id)
        runs = await store.runs.revoke_links(run)
    print_status(
        f"Revoked the links to {count(len(runs), 'run')} of {run.repository}#{run.issue}. GitHub "
        f"is given no new ones until you run `reprobot runs publish {run.id}`. To open a run "
        "yourself, use the list of runs or `reprobot runs show`."
    )
    return 0


async def publish(run_id: str) -> int:
    with closing(open_database(Settings.load())) as database:
        store = Store(database)
        run = await _find_run(store, run_id)
        if not run.link_revoked:
            raise UsageError(
                f"The links to the runs of {run.repository}#{run.issue} are not revoked."
            )
        await store.runs.publish_links(run)
    print_status(
        f"New links to the runs of {run.repository}#{run.issue} will appear when Reprobot next "
        "writes a description or comment there. The revoked ones stay revoked."
    )
    return 0


@asynccontextmanager
async def _open_run(settings: Settings, run_id: str) -> AsyncIterator[tuple[Store, Run, Journal]]:
    with closing(open_database(settings)) as database:
        store = Store(database)
        run = await _find_run(store, run_id)
        yield store, run, await Journal.open(database, run.id)


async def _find_run(store: Store, run_id: str) -> Run:
    found = await store.runs.find(tables.runs.c.id.startswith(run_id, autoescape=True))
    if len(found) != 1:
        how_many = "More than one" if found else "No"
        raise UsageError(f"{how_many} run's id begins with `{run_id}`. See `reprobot runs`.")
    return found[0]


def _public_json(run: Run) -> dict[str, Any]:
    fields = {"id", "repository", "issue", "pull", "title", "created_at", "cost_usd"}
    more = {"state": run.public_state, "job": run.job_kind.name.lower()}
    return run.model_dump(mode="json", include={*fields, "link_revoked"}) | more


def _print_page(log: RunLog, *, whole: bool) -> None:
    """Print the run's log. Collapsed steps are omitted and long ones shortened, unless `whole`."""
    console = Console(highlight=False)
    facts = [log.repository, f"#{log.number}", duration(log.seconds), money(log.cost_usd)]
    console.print(Text(log.task.title, "bold"), Text(" · ".join(facts), "dim"), sep="\n")
    console.print(Text(f"\n{log.headline}\n", "bold"))
    said = log.summary and blocks("### The model's account", quoted(log.summary))
    console.print(Markdown(blocks(log.account, said), hyperlinks=False), "")
    for span in log.spans:
        cost = f", {money(span.cost_usd)}" if span.cost_usd else ""
        console.rule(Text(f"{span.stage} ({duration(span.seconds)}{cost})", "bold"), align="left")
        for entry in log.entries(span):
            lines = [_heading(entry.step), *_body(entry.step, whole)]
            console.print(Text("\n    ").join(lines), soft_wrap=True)


def _heading(step: Step) -> Text:
    line = Text.assemble((step.title, "bold red" if step.failed else "bold"))
    if step.seconds is not None:
        line.append(f"  exit {step.exit_code}, {duration(step.seconds)}", "dim")
    if step.subject:
        line.append(f"\n  $ {step.subject}" if step.kind == "command" else f"  {step.subject}")
    if step.blocked:
        line.append(f"\n  The sandbox blocked {', '.join(step.blocked)}", "red")
    return line


def _body(step: Step, whole: bool) -> list[Text]:
    if not step.text or (step.is_folded and not whole):
        return []
    text = Text.from_ansi(step.coloured) if step.coloured else Text(step.text)
    for pattern, style in _DIFF_STYLES.items() if step.kind == "edit" else ():
        text.highlight_regex(pattern, style)
    lines = [*text.split()]
    if whole or len(lines) <= _MAX_LINES:
        return lines
    half = _MAX_LINES // 2
    gap = Text(f"[… {len(lines) - _MAX_LINES:,} lines; --all shows them …]", "dim")
    return [*lines[:half], gap, *lines[-half:]]
