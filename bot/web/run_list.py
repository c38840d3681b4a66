"""The operator's list of runs, as a page."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated
from urllib.parse import urlencode

from pydantic import ConfigDict, Field

from bot.report.cleaning import Redact, cleaned
from bot.report.figures import count
from bot.report.web import render
from bot.report.web.plots import plots
from bot.report.wording import ENDINGS, GATES, WITHOUT_A_REASON
from bot.service.context import Context
from bot.store import RunState
from bot.store.run_list import JOBS, STATES, ListedRun, RunFilter, RunList

PAGE_SIZE = 50
PERIODS = (7, 30, 90, 365)
_LONGEST_REASON = 200
_STANDINGS = {
    RunState.QUEUED: "Queued: it waits for a worker.",
    RunState.RUNNING: "Running.",
    RunState.AWAITING_ANSWER: "It waits for an answer.",
    RunState.AWAITING_APPROVAL: "It waits for /agent approve.",
}


class ListQuery(RunFilter):
    """The list's query parameters: its filters and page number."""

    model_config = ConfigDict(extra="ignore")

    days: Annotated[int, Field(ge=1, le=3_650)] = 30
    page: Annotated[int, Field(ge=1, le=1_000_000)] = 1

    def address(self, **changes: int) -> str:
        """Return the query string for these parameters, without those that have their default."""
        return "?" + urlencode(self.model_copy(update=changes).model_dump(exclude_defaults=True))


async def list_page(context: Context, wanted: ListQuery) -> str:
    """Render one page of the list. Raises UsageError for a filter that can match nothing."""
    runs, today = RunList(context.database), datetime.now(UTC).date()
    skip = (wanted.page - 1) * PAGE_SIZE
    rows, totals = await runs.page(wanted, PAGE_SIZE, skip), await runs.totals(wanted)
    names = {name.lower(): name for name in (wanted.repo, *await runs.repositories()) if name}
    return render(
        "runs.html",
        wanted=wanted,
        repositories=[("", "All"), *((name, name) for name in names.values())],
        repository=names.get(wanted.repo.lower(), ""),
        states=[("", "Any"), *((state, state.replace("_", " ")) for state in STATES)],
        jobs=[("", "Any"), *((job, job.replace("_", " ")) for job in JOBS)],
        periods=[(days, count(days, "day")) for days in sorted({*PERIODS, wanted.days})],
        plots=plots(totals, wanted.first_day or today, today),
        rows=rows,
        skip=skip,
        total=sum(each.runs for each in totals),
        redact=partial(cleaned, redact=context.redact),
        explain=partial(explain, redact=context.redact),
    )


def explain(listed: ListedRun, redact: Redact) -> str:
    """Say in plain text why a run ended as it did, or what it is waiting for."""
    run, reason = listed.run, cleaned(listed.reason, redact)
    parts = [_STANDINGS.get(run.state, "")]
    if reason and reason.code in GATES:
        parts.append(GATES[reason.code])
    elif reason:
        wording = ENDINGS.get(reason.code)
        parts += [wording.happened.replace("`", "") if wording else "", reason.detail]
    elif run.state.has_ended and run.outcome:
        parts.append(WITHOUT_A_REASON.get(run.outcome, ""))
    elif run.stop:
        parts.append("It has been asked to stop.")
    text = " ".join(" ".join(parts).split()).removesuffix(":")
    return text if len(text) <= _LONGEST_REASON else f"{text[:_LONGEST_REASON]}…"
