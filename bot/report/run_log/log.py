"""A redacted view of one run: the source of its page, its JSON and its patch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, get_args

from bot.domain import Outcome, Plan, Task
from bot.domain.events import (
    AttemptBegan,
    Began,
    Ended,
    Event,
    ScreenshotTaken,
    Stage,
    StageBegan,
    seconds_between,
)
from bot.domain.run_view import RunView
from bot.domain.running import RunningCommand
from bot.report.cleaning import Redact, cleaned, with_leaked_secrets
from bot.report.github.proof.checks import checks_section
from bot.report.github.proof.evidence import evidence
from bot.report.github.sections import cause, headline, outcome_after_approval
from bot.report.markdown import blocks, prose
from bot.report.patches import by_file
from bot.report.run_log.patch import Patch, patch_of
from bot.report.run_log.screenshots import Pair, pairs_of
from bot.report.run_log.steps import LogEntry, Reader, Step
from bot.report.wording import STAGES

_SUMMARY_LIMIT = 50_000


@dataclass(frozen=True)
class Span:
    """One continuous period in a stage. A run may return to a stage many times."""

    stage: Stage
    events: range
    """The journal indexes of the span's events."""
    seconds: float
    cost_usd: float


def spans_of(events: Sequence[Event]) -> list[Span]:
    starts: list[tuple[int, Stage]] = [(0, "prepare")]
    for place, event in enumerate(events):
        if isinstance(event, StageBegan) and event.stage != starts[-1][1]:
            starts.append((place, event.stage))
    stops = [*(place for place, _ in starts[1:]), len(events)]
    return [
        Span(
            stage,
            range(start, stop),
            sum(seconds_between(a, b) for a, b in pairwise(events[start : stop + 1])),
            RunView(events[start:stop]).cost_usd,
        )
        for (start, stage), stop in zip(starts, stops, strict=True)
        if stop > start
    ]


class Total(NamedTuple):
    stage: Stage
    seconds: float
    cost_usd: float
    first: int
    """The journal index at which the stage first started."""


@dataclass(frozen=True)
class RunLog:
    id: str
    raw_task: Task
    events: Sequence[Event]
    raw_outcome: Outcome | None
    """The unredacted outcome, or None while the run is queued or running."""
    known: Redact = field(repr=False)
    repository: str = ""
    home: str | None = None
    """The repository's URL on GitHub."""
    pull: int | None = None
    caveat: str = ""
    """A notice of which parts of the run were not real."""
    start: str | None = None
    """The commit from which the run's work starts."""

    @cached_property
    def redact(self) -> Redact:
        return with_leaked_secrets(self.known, self.events)

    @cached_property
    def task(self) -> Task:
        return cleaned(self.raw_task, self.redact)

    @cached_property
    def outcome(self) -> Outcome | None:
        return cleaned(self.raw_outcome, self.redact)

    @cached_property
    def spans(self) -> list[Span]:
        return spans_of(self.events)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.events, self.redact)

    def entries(self, span: Span, since: int = 0) -> list[LogEntry]:
        return list(self._reader.entries(place for place in span.events if place >= since))

    @property
    def number(self) -> int | None:
        """The number of the issue, or of the pull request that takes its place."""
        return self.task.other_pull.number if self.task.other_pull else self.task.number

    @property
    def state(self) -> str:
        return self.outcome.kind if self.outcome else "unfinished"

    @property
    def headline(self) -> str:
        if self.outcome:
            return headline(self.outcome)
        return f"⏳ {STAGES[self.spans[-1].stage] if len(self.events) > 1 else 'Queued'}"

    @property
    def account(self) -> str:
        """The ending's cause, the proof and the checks, in the pull request's Markdown."""
        if not (outcome := self.outcome):
            return ""
        proof = evidence(outcome_after_approval(outcome) or outcome, bool(self.pull))
        return blocks(cause(outcome), proof, checks_section(outcome, self.home))

    @property
    def summary(self) -> str:
        """The model's summary, as sanitised Markdown."""
        return prose(self.outcome.summary, _SUMMARY_LIMIT) if self.outcome else ""

    @property
    def plan(self) -> Plan | None:
        return (self.outcome and self.outcome.plan) or cleaned(
            RunView(self.events).plan, self.redact
        )

    @cached_property
    def totals(self) -> list[Total]:
        by_stage = ([s for s in self.spans if s.stage == stage] for stage in get_args(Stage))
        return [
            Total(
                spans[0].stage,
                sum(span.seconds for span in spans),
                sum(span.cost_usd for span in spans),
                spans[0].events.start,
            )
            for spans in by_stage
            if spans
        ]

    @property
    def seconds(self) -> float:
        """The run's time, as its comments and description give it once it has ended."""
        stated = self.outcome.seconds if self.outcome else 0
        return stated or sum(span.seconds for span in self.spans)

    @property
    def seconds_until_now(self) -> float:
        """The time of a run that is running, including that since its last event."""
        last = self.events[-1] if self.events else None
        is_timed = last and RunView(self.events).since_last_end.has_begun
        return self.seconds + (seconds_since(last.at) if last and is_timed else 0)

    def running(self, commands: Sequence[RunningCommand]) -> list[RunningCommand]:
        """Return the commands redacted, without any that an earlier worker left."""
        began = RunView(self.events).last(Began)
        return [cleaned(each, self.redact) for each in commands if began and each.at >= began.at]

    @property
    def cost_usd(self) -> float:
        return sum(span.cost_usd for span in self.spans)

    @cached_property
    def download(self) -> Patch:
        task = self.raw_task
        # After a merge or a suggestion, unfinished work starts from a commit that nobody else has.
        is_private = task.branch_to_merge or any(thread.suggestion for thread in task.threads)
        start = None if is_private else self.start
        return patch_of(self.events, self.raw_outcome, start, self.redact)

    @property
    def patch(self) -> bytes:
        return self.download.data

    @property
    def changes(self) -> list[Step]:
        files = cleaned(tuple(by_file(self.patch).items()), self.redact)
        return [Step("edit", "", path, diff.rstrip()) for path, diff in files]

    def screenshots(self, since: int = 0) -> list[Pair] | None:
        """Return the pictures to show, or None if a page that has `since` events is up to date."""
        news = (isinstance(e, ScreenshotTaken | AttemptBegan | Ended) for e in self.events[since:])
        if since and not any(news):
            return None
        pairs = pairs_of(RunView(self.events).screenshots)
        return [pair._replace(url=cleaned(pair.url, self.redact)) for pair in pairs]

    def public(self) -> dict[str, Any]:
        """Return the data for the run's public JSON."""
        proof, plan = self.outcome and self.outcome.proof, self.plan
        return {
            "id": self.id,
            "repository": self.repository or None,
            "issue": self.task.number,
            "pull": self.pull,
            "title": self.task.title,
            "state": self.state,
            "cost_usd": round(self.cost_usd, 6),
            "attempts": RunView(self.events).attempts.count,
            "proof": proof.public() if proof else None,
            "patch_base": self.download.base,
            "patch_warning": self.download.warning,
            "plan": list(plan.steps) if plan else [],
            "stages": [
                {"name": t.stage, "seconds": round(t.seconds, 3), "cost_usd": round(t.cost_usd, 6)}
                for t in self.totals
            ],
            "steps": [_public(span, entry) for span in self.spans for entry in self.entries(span)],
        }


def seconds_since(at: datetime) -> float:
    return max(0, (datetime.now(UTC) - at).total_seconds())


def _public(span: Span, entry: LogEntry) -> dict[str, Any]:
    names = ("kind", "title", "subject", "text", "failed", "exit_code", "seconds", "blocked")
    place = {"id": entry.id, "at": entry.at.isoformat(), "stage": span.stage}
    return place | {name: getattr(entry.step, name) for name in names}
