"""The `reprobot doctor` command: runs the checks and prints their results."""

import logging
import textwrap
from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from bot.cli.logs import configure_logs
from bot.cli.run_output import show_progress
from bot.cli.terminal import print_json, print_result
from bot.cli.wiring import database_url, local_source, make_provider
from bot.config import PATHS
from bot.doctor.checkup import Checkup, Row
from bot.doctor.machine import check_machine
from bot.doctor.sandbox import check_guarantees, check_start
from bot.settings import Settings

_STYLES = {"passed": "green", "failed": "bold red", "skipped": "dim"}
_STATUS_WIDTH, _NAME_WIDTH = 13, 22


async def doctor(repo: Path | None, sandbox: str | None, *, as_json: bool) -> int:
    checkup = Checkup(partial(_print_row, Console(stderr=as_json, highlight=False)))
    more: dict[str, Any] = {"recipe": None, "tests": None} if repo else {}
    if settings := await check_machine(checkup):
        configure_logs(checkup.redact, logging.ERROR)
        if not repo:
            await _check_connections(checkup, settings, sandbox)
        elif _can_mirror(checkup):
            more = await _check_repository(checkup, settings, sandbox, repo)

    if as_json:
        print_json({"checks": [asdict(row) for row in checkup.rows], **more})
    else:
        if recipe := more.get("recipe"):
            print_result(f"\nThe recipe, as {PATHS[0]}:\n\n{checkup.as_text(recipe)}")
        counts = Counter(row.status for row in checkup.rows)
        print_result("\n" + ", ".join(f"{n} {status}" for status, n in counts.most_common()))
    return int(checkup.has_failed)


def _can_mirror(checkup: Checkup) -> bool:
    """Check whether a mirror can be made. If not, record `repository.config` as skipped."""
    needed = ("machine.git", "machine.data_folder", "machine.repositories")
    failed = [row.name for row in checkup.rows if row.name in needed and row.status == "failed"]
    if failed:
        checkup.skip("repository.config", after=failed[0])
    return not failed


async def _check_connections(checkup: Checkup, settings: Settings, sandbox: str | None) -> None:
    from bot.doctor.database import check_database
    from bot.doctor.github_app import check_app
    from bot.doctor.model import check_model
    from bot.doctor.service import check_service

    await check_app(checkup, settings)
    await check_service(checkup, settings)
    await check_model(checkup, settings)
    make = partial(make_provider, settings, sandbox, interactive=True)
    if provider := await check_start(checkup, make):
        await check_guarantees(checkup, settings, provider)
    await check_database(checkup, settings, partial(database_url, settings))


async def _check_repository(
    checkup: Checkup, settings: Settings, sandbox: str | None, repo: Path
) -> dict[str, Any]:
    from bot.doctor.repository import RepositoryChecks

    source = await local_source(settings, repo, "HEAD")
    make = partial(make_provider, settings, sandbox, source.access.origin, interactive=True)
    checks = RepositoryChecks(checkup, repo, source, settings.budget_minutes)
    await checks.run(await check_start(checkup, make), show_progress)
    checks.check_unasked_runs(settings)
    return {"recipe": checks.yaml, "tests": asdict(checks.counts) if checks.counts else None}


def _print_row(console: Console, row: Row) -> None:
    """Print one row, indenting later lines so that no text from a service can pass for a row."""
    indent = _STATUS_WIDTH + _NAME_WIDTH
    said = "\n".join(filter(None, [row.detail, row.remedy and f"-> {row.remedy}"]))
    lines = said.splitlines()
    if console.is_terminal and (width := console.width - indent) >= 40:
        wrap = partial(textwrap.wrap, width=width, break_long_words=False, break_on_hyphens=False)
        lines = [part for line in lines for part in wrap(line)]
    status = Text(row.status.ljust(_STATUS_WIDTH), _STYLES.get(row.status, "yellow"))
    rest = row.name.ljust(_NAME_WIDTH) + f"\n{' ' * indent}".join(lines)
    console.print(Text.assemble(status, rest), soft_wrap=True)
