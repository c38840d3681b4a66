"""Deleting unused caches and expired records."""

import asyncio
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import structlog

from bot.git.mirror import remove_unused
from bot.service.context import Context
from bot.service.workers.queue import Queue
from bot.store import Run
from bot.workspace.snapshots import SnapshotCache

UNUSED = timedelta(days=30)
DELIVERIES_KEPT = timedelta(days=7)
"""How long deliveries are kept, which is longer than GitHub allows redelivery."""

log = structlog.get_logger()


async def sweep_machine(context: Context) -> None:
    """Delete this machine's unused mirrors and snapshots. Each machine caches its own."""
    provider = context.services_for("").provider
    await SnapshotCache(provider, context.mirrors, context.settings.cache_bytes).trim(UNUSED)
    await asyncio.to_thread(remove_unused, context.mirrors, UNUSED)


async def sweep_shared(context: Context, queue: Queue) -> None:
    """Delete expired runs, journals and finished workflows from the database."""
    now, store = datetime.now(UTC), context.store
    before = now - timedelta(days=context.settings.retention_days)
    issues: dict[tuple[int, int], list[Run]] = defaultdict(list)
    for run in await store.runs.find():
        issues[run.repository_id, run.issue].append(run)
    for (repository, issue), runs in issues.items():
        if all(_is_expired(run, before) for run in runs):
            pulls = await store.pulls.find(repository_id=repository, issue=issue)
            if all(pull.state != "open" for pull in pulls):  # a revision needs every round
                await store.forget_issue(repository, issue, [run.id for run in runs])
                log.info("forgot an issue's runs", repository=runs[0].repository, issue=issue)
    await store.ledger.forget_loose_journals(before)
    await queue.forget(now - DELIVERIES_KEPT)


def _is_expired(run: Run, before: datetime) -> bool:
    return run.state.has_ended and (run.finished_at or before) < before
