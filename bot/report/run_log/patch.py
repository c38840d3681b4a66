"""The patch that a run's page offers, and what a person needs to know to apply it."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.domain import Outcome
from bot.domain.events import Event, Pushed
from bot.domain.run_view import RunView
from bot.redaction import MASK
from bot.report.cleaning import Redact
from bot.report.patches import downloadable

MASKED = (
    f"Text that looks like a secret is replaced by {MASK} in this patch. "
    "Put it back by hand, or the patch may not apply."
)


class Patch(NamedTuple):
    data: bytes = b""
    base: str | None = None
    """The commit to which it applies, if that is known."""
    warning: str | None = None


def patch_of(
    events: Sequence[Event], outcome: Outcome | None, start: str | None, redact: Redact
) -> Patch:
    """Return the newest work of a run that began at commit `start`.

    Pushed work is not redacted, as the repository has it.
    """
    if outcome and outcome.work:
        return _redacted(outcome.work.whole, outcome.work.base, redact)
    if outcome and outcome.reproduction:
        return _redacted(outcome.reproduction.patch, outcome.reproduction.base, redact)
    view = RunView(events)
    if not (last := view.saved_or_pushed):
        return Patch()
    if isinstance(last, Pushed):
        work = ended.work if (ended := view.last_ended) else None
        return Patch(last.patch, work.base if work else start)
    return _redacted(last.patch, start, redact)


def _redacted(exact: bytes, base: str | None, redact: Redact) -> Patch:
    if not (data := downloadable(exact, redact)):
        return Patch()
    if data.count(MASK.encode()) > exact.count(MASK.encode()):
        return Patch(f"{MASKED}\n".encode() + data, base, MASKED)  # git skips a preamble
    return Patch(data, base)
