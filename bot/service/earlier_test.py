"""Finding the test that an earlier run reproduced an issue with, for a fix to go on from."""

from collections.abc import Sequence

from bot.config import Config
from bot.domain import EarlierTest
from bot.service.context import Context
from bot.service.publish.ci_hold import holds_ci
from bot.store import Run


async def earlier_test(context: Context, runs: Sequence[Run]) -> EarlierTest | None:
    """Return the test of the newest of these runs that ended as `reproduced`."""
    run = next((run for run in reversed(runs) if run.outcome == "reproduced"), None)
    if not run:
        return None
    journal = await context.journal_of(run.id)
    outcome = journal.view.outcome
    if not (outcome and outcome.reproduction):
        return None
    return EarlierTest(
        reproduction=outcome.reproduction,
        cause=outcome.summary,
        is_from_stranger=holds_ci(Config(), None, [journal.events]),
    )
