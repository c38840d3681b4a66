"""Pure functions that compute an evaluation's statistics."""

from collections import Counter
from collections.abc import Sequence
from math import comb
from statistics import fmean, median

from bot.domain import Frozen, Reason
from bot.evaluation.results import SampleResult

CAVEAT = (
    "Graded with detected recipes, not SWE-bench's official images. For a figure that can be "
    "compared with others, give the predictions to the official harness."
)


class Unfinished(Frozen):
    instance_id: str
    sample: int
    reason: Reason
    cost_usd: float


class Spread(Frozen):
    mean: float
    median: float
    max: float


class PassAtK(Frozen):
    k: int
    rate: float
    tasks: int
    """The number of tasks with at least k finished samples."""


class OutcomeCounts(Frozen):
    resolved: int
    unresolved: int
    ungraded: int
    resolved_rate: float | None
    """The share of samples resolved, counting the ungraded as not resolved."""
    resolved_rate_of_graded: float | None


class Grading(OutcomeCounts):
    pass_at_k: tuple[PassAtK, ...]
    proved: OutcomeCounts
    """The counts for the samples whose outcome is `proved`."""
    ungraded_tasks: dict[str, str]
    caveat: str = CAVEAT


class Summary(Frozen):
    tasks: int
    finished: int
    unfinished: tuple[Unfinished, ...]
    outcomes: dict[str, int]
    cost_usd: float
    """The total cost, including that of unfinished samples."""
    cost_per_sample: Spread | None
    turns: Spread | None
    grading: Grading | None


def pass_at_k(n: int, c: int, k: int) -> float:
    """Return the chance that k of n samples, drawn without replacement, include one of c good."""
    return 1 - comb(n - c, k) / comb(n, k)


def summarize(records: Sequence[SampleResult], unfinished: Sequence[Unfinished]) -> Summary:
    everything: list[SampleResult | Unfinished] = [*records, *unfinished]
    tested = [record for record in records if record.grade]
    return Summary(
        tasks=len({each.instance_id for each in everything}),
        finished=len(records),
        unfinished=tuple(unfinished),
        outcomes=dict(Counter(record.outcome for record in records).most_common()),
        cost_usd=round(sum(each.cost_usd for each in everything), 6),
        cost_per_sample=_spread([record.cost_usd for record in records]),
        turns=_spread([record.turns for record in records]),
        grading=_grading(tested) if tested else None,
    )


def _grading(records: Sequence[SampleResult]) -> Grading:
    drawn = Counter(record.instance_id for record in records)
    good = Counter(r.instance_id for r in records if r.grade and r.grade.status == "resolved")
    curve = []
    for k in range(1, max(drawn.values()) + 1):
        chances = [pass_at_k(n, good[task], k) for task, n in drawn.items() if n >= k]
        curve.append(PassAtK(k=k, rate=fmean(chances), tasks=len(chances)))
    return Grading(
        **_tally(records).model_dump(),
        pass_at_k=tuple(curve),
        proved=_tally([record for record in records if record.outcome == "proved"]),
        ungraded_tasks={
            record.instance_id: record.grade.detail
            for record in records
            if record.grade and record.grade.status == "ungraded"
        },
    )


def _tally(records: Sequence[SampleResult]) -> OutcomeCounts:
    counts = Counter(record.grade.status for record in records if record.grade)
    resolved, graded = counts["resolved"], counts["resolved"] + counts["unresolved"]
    return OutcomeCounts(
        resolved=resolved,
        unresolved=counts["unresolved"],
        ungraded=counts["ungraded"],
        resolved_rate=resolved / len(records) if records else None,
        resolved_rate_of_graded=resolved / graded if graded else None,
    )


def _spread(values: Sequence[float]) -> Spread | None:
    return Spread(mean=fmean(values), median=median(values), max=max(values)) if values else None
