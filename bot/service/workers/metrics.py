"""Prometheus metrics. They are kept in the database, so any process reports on all the workers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    Metric,
    SummaryMetricFamily,
)

from bot.domain import Outcome
from bot.domain.events import AssistantTurn
from bot.domain.run_view import RunView
from bot.report.run_log.log import spans_of
from bot.store.ledger import Figures

_COUNTERS = {
    "runs": ("outcome", "Runs that have ended."),
    "errors": ("code", "Runs that failed, and work that was given up."),
    "tokens": ("kind", "Tokens sent to and from the model."),
    "cost_usd": ("model", "What the model has cost."),
}


def figures_of(outcome: Outcome, view: RunView) -> Figures:
    """Return a run's metric increments, counting only the events since it was last resumed."""
    attempt = view.since_resumed
    figures: dict[tuple[str, str], float] = defaultdict(float, {("runs", outcome.kind): 1})
    if outcome.kind == "failed" and outcome.reason:
        figures["errors", outcome.reason.code] = 1
    for span in spans_of(attempt.events):
        figures["stages", span.stage] += 1
        figures["stage_seconds", span.stage] += span.seconds
    for reply in attempt.all(AssistantTurn):
        figures["cost_usd", reply.model or outcome.model] += reply.cost_usd
        for kind, tokens in reply.usage:
            figures["tokens", kind] += tokens
    return figures


@dataclass(frozen=True)
class MetricsCollector:
    figures: Figures
    queued: Mapping[str, int]
    running: Mapping[str, int]
    workers: int

    def as_text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        for name, (label, meaning) in _COUNTERS.items():
            counter = CounterMetricFamily(f"reprobot_{name}", meaning, labels=[label])
            for value, count in self._named(name).items():
                counter.add_metric([value], count)
            yield counter
        stages = SummaryMetricFamily("reprobot_stage_seconds", "Time in stages.", labels=["stage"])
        for stage, seconds in self._named("stage_seconds").items():
            stages.add_metric([stage], int(self._named("stages").get(stage, 0)), seconds)
        yield stages
        for name, meaning, counts in (
            ("reprobot_queue_depth", "Workflows that are queued.", self.queued),
            ("reprobot_queue_active", "Workflows that are running.", self.running),
        ):
            gauge = GaugeMetricFamily(name, meaning, labels=["queue"])
            for queue, count in counts.items():
                gauge.add_metric([queue], count)
            yield gauge
        yield GaugeMetricFamily("reprobot_workers", "Processes that are alive.", self.workers)

    def _named(self, name: str) -> dict[str, float]:
        return {label: value for (each, label), value in self.figures.items() if each == name}
