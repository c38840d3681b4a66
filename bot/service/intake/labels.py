"""Creating each trigger label once per repository, so that a deleted one stays deleted."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import structlog

from bot.domain import Frozen
from bot.github.models import Installation, Repository
from bot.github.transport import GitHubError
from bot.service.context import Context
from bot.service.intake.admit import label_for
from bot.service.intake.config import read_label
from bot.store import JobKind

COLOUR = "5319e7"
DESCRIPTIONS = {
    JobKind.FIX: "Asks Reprobot to reproduce this issue and fix it",
    JobKind.REPRODUCE: "Asks Reprobot to reproduce this issue, and not to fix it",
}
TRIES = 3
"""Attempts per repository. A new installation is refused briefly, a name too long always."""
REPOSITORIES_AT_ONCE = 50
SECONDS_AT_ONCE = 60
"""The timeout for one batch of repositories. Later catch-up rounds do the rest."""

log = structlog.get_logger()


class _Progress(Frozen):
    tries_left: dict[int, int]
    """Attempts left, by repository id. Zero once the repository has had the label."""


async def on_installed(context: Context, installation_id: int) -> None:
    for installation in await context.app.installations():
        if installation.id == installation_id and await allows_background_work(
            context, installation
        ):
            listed = await context.app.repositories(installation.id)
            await create_labels(context, installation.id, listed)


async def allows_background_work(context: Context, installation: Installation) -> bool:
    """Check whether background work may run now: not suspended, rate limited or disallowed."""
    if installation.suspended_at or context.app.rate_limiters[installation.id].is_held:
        return False
    return await context.app.serves(installation.login)


async def create_labels(context: Context, installation: int, listed: Sequence[Repository]) -> None:
    for kind in DESCRIPTIONS:
        await _create_in_each(context, installation, listed, kind)


async def _create_in_each(
    context: Context, installation: int, listed: Sequence[Repository], kind: JobKind
) -> None:
    key = f"labels {installation}" if kind is JobKind.FIX else f"labels {installation} {kind}"
    left = await _tries_left(context, key)
    wanting = [r for r in listed if r.has_issues and not r.archived and left.get(r.id, TRIES)]
    wanting.sort(key=lambda each: (-left.get(each.id, TRIES), not each.open_issues_count))
    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS_AT_ONCE):
            for where in wanting[:REPOSITORIES_AT_ONCE]:
                try:
                    if not await _create_label(context, installation, where, kind):
                        return
                    tries = 0
                except GitHubError as error:
                    log.warning(
                        "no label was created", repository=where.full_name, error=str(error)
                    )
                    tries = left.get(where.id, TRIES) - (not error.is_transient)
                await _save_tries_left(context, key, where, tries)


async def _create_label(
    context: Context, installation: int, where: Repository, kind: JobKind
) -> bool:
    """Create a missing label. Return False if the hourly writes left are reserved for runs."""
    reader = await context.app.repo(installation, where, write=False)
    name = label_for(kind, await read_label(reader))
    if await reader.has_label(name):
        return True
    if not context.app.rate_limiters[installation].take_spare_write():
        return False
    writer = await context.app.repo(installation, where)
    await writer.create_label(name, COLOUR, DESCRIPTIONS[kind])
    log.info("label created", repository=where.full_name, label=name)
    return True


async def _tries_left(context: Context, key: str) -> dict[int, int]:
    stored = await context.store.values.get(key)
    return _Progress.model_validate_json(stored).tries_left if stored else {}


async def _save_tries_left(context: Context, key: str, where: Repository, tries: int) -> None:
    # Read again, since a delivery and a catch-up round can update this concurrently.
    left = await _tries_left(context, key)
    progress = _Progress(tries_left=left | {where.id: min(tries, left.get(where.id, TRIES))})
    await context.store.values.put(key, progress.model_dump_json())
