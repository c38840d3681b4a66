"""The `reprobot eval` command: runs the agent on a file of tasks and reports the results."""

import math
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text
from sqlalchemy import URL

from bot.cli.issue import task_from_text
from bot.cli.logs import configure_logs
from bot.cli.terminal import print_json, print_result, print_status
from bot.cli.wiring import open_run_services
from bot.domain import Reason
from bot.errors import UsageError
from bot.evaluation.campaign import Campaign, Key, Watcher
from bot.evaluation.grading import Grader
from bot.evaluation.results import SampleResult, open_results
from bot.evaluation.sample import Sample, Storage, TaskSetup
from bot.evaluation.summary import in_words, progress_line, summarize
from bot.evaluation.tasks import find_origin, read_tasks
from bot.git import Access
from bot.settings import Settings
from bot.store import Database
from bot.text import printable
from sandbox.protocol import CLOSED


@dataclass(frozen=True)
class EvalOptions:
    tasks: Path
    out: Path | None
    samples: int
    jobs: int | None
    max_usd: float | None
    clones: Path | None
    sandbox: str | None
    as_json: bool
    attempts: int | None = None


async def evaluate(options: EvalOptions) -> int:
    settings = Settings.load()
    redact = settings.redactor()
    configure_logs(redact)
    cap = _cost_cap(options.max_usd, settings)
    out = (options.out or Path(f"{options.tasks.stem}-results")).absolute()

    async with AsyncExitStack() as stack:
        setups = await _load_tasks(options, settings, stack)
        results = stack.enter_context(open_results(out))
        await _check_answers_hidden(setups, [options.tasks, out])
        url = URL.create("sqlite", database=str(out / "journals.db")).render_as_string()
        database = stack.enter_context(closing(Database(url)))
        storage = Storage(database, redact, settings.data_folder("mirrors"), settings.cache_bytes)
        # Every task's first sample comes first, so that a cap leaves whole predictions files.
        samples = [Sample(e, n + 1, storage) for n in range(options.samples) for e in setups]
        campaign = Campaign(samples, results)
        try:
            with _progress(
                campaign, len(samples), min(cap, len(samples) * settings.budget_usd)
            ) as watch:
                at_once = options.jobs or settings.max_runs or 1  # 0 is meant for `serve`
                unfinished = await campaign.run(at_once=at_once, max_usd=cap, watch=watch)
        finally:
            predictions = campaign.write_predictions()

    summary = summarize(campaign.records, unfinished)
    if options.as_json:
        print_json(summary.model_dump() | {"predictions": list(map(str, predictions))})
    else:
        print_result(f"{in_words(summary)}\n\nPredictions and each sample's result are in {out}")
    return 1 if unfinished else 0


def _cost_cap(max_usd: float | None, settings: Settings) -> float:
    if max_usd is not None and not max_usd >= settings.budget_usd:
        raise UsageError(
            f"--max-usd {max_usd:g} does not cover one sample, which may spend "
            f"${settings.budget_usd:g}. Raise it, or lower REPROBOT_BUDGET_USD."
        )
    return max_usd or math.inf


async def _load_tasks(
    options: EvalOptions, settings: Settings, stack: AsyncExitStack
) -> list[TaskSetup]:
    """Load and validate every task, so that a mistake in the file is found before any spending."""
    instances = read_tasks(options.tasks)
    tasks = [
        task_from_text(each.problem.problem_statement, printable(each.id)) for each in instances
    ]
    beside, github_url = options.tasks.absolute().parent, settings.github_url
    origins = {
        repo: find_origin(repo, beside=beside, clones=options.clones, github_url=github_url)
        for repo in dict.fromkeys(each.problem.repo for each in instances)
    }
    services = {
        origin: await stack.enter_async_context(
            open_run_services(settings, options.sandbox, origin.name)
        )
        for origin in origins.values()
    }
    setups = []
    for each, task in zip(instances, tasks, strict=True):
        origin = origins[each.problem.repo]
        access = Access(secrets=settings.for_repository(origin.name).revealed(), origin=origin.name)
        own = replace(services[origin], attempts=options.attempts)
        setups.append(TaskSetup(each, task, origin, access, own, Grader(each.answers)))
    return setups


async def _check_answers_hidden(setups: Sequence[TaskSetup], paths: Iterable[Path]) -> None:
    """Raise UsageError if a sandbox can read the answers, as a local one sees some host folders."""
    provider = setups[0].services.provider
    if not provider.capabilities.confines:
        print_status(
            "An unconfined model can read the tasks file, so its figures prove nothing.", "yellow"
        )
        return
    if not provider.capabilities.sees_host_files:
        return
    clones = {Path(each.origin.name) for each in setups if each.origin.remote.is_local}
    listed = shlex.join(str(path.resolve()) for path in [*paths, *clones])
    script = f'for p in {listed}; do [ -f "$p" ] || [ -n "$(ls -A "$p")" ] && echo "$p"; done'
    async with provider.start(CLOSED) as sandbox:
        seen = (await sandbox.run(f"{{ {script}; }} 2>/dev/null", timeout=60)).output.splitlines()
    if seen:
        raise UsageError(
            f"The model could read the answers in {', '.join(seen)} from its sandbox. "
            "Move that to your home folder, or use --sandbox e2b."
        )


@contextmanager
def _progress(campaign: Campaign, total: int, most_usd: float) -> Iterator[Watcher]:
    console, done = Console(stderr=True), len(campaign.records)
    print_status(
        f"{done} of {total} samples are finished. All may cost up to ${most_usd:.2f}.", "bold"
    )
    columns = (BarColumn(), MofNCompleteColumn(), "{task.description}", TimeElapsedColumn())
    with Progress(*columns, console=console, redirect_stdout=False) as progress:
        bar = progress.add_task(f"${campaign.spent:.2f}", total=total, completed=done)

        def watch(key: Key, result: SampleResult | Reason) -> None:
            console.print(Text(printable(progress_line(key, result))), soft_wrap=True)
            progress.update(bar, advance=1, description=f"${campaign.spent:.2f}")

        yield watch
