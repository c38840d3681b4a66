"""An evaluation's statistics, and their wording, as pure functions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import comb
from statistics import fmean, median

from bot.domain import READY, Frozen, Reason
from bot.evaluation.grading import Grade
from bot.evaluation.results import SampleResult
from bot.text import listed

CAVEAT = (
    "Graded with detected recipes, not SWE-bench's official images. For a figure that can be "
    "compared with others, give the predictions to the official harness."
)
_LONGEST = 300
_NAMED = 3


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


class AttemptGains(Frozen):
    """What the attempts after the first cost and gained, over the finished samples."""

    samples: int
    """The number of samples that made more than one attempt."""
    count: int
    cost_usd: float
    ready_gained: int
    """How many of those samples ended proved or checked, which no first attempt of theirs had."""
    resolved_gained: int
    resolved_lost: int
    """How many the first attempt resolved, and the attempt with the best proof did not."""
    outages: int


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
    further_attempts: AttemptGains | None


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
        further_attempts=_gains(records),
    )


def _gains(records: Sequence[SampleResult]) -> AttemptGains | None:
    pairs = [(record, record.further_attempts) for record in records if record.further_attempts]
    if not pairs:
        return None
    changes = Counter((_status(more.first_grade), _status(record.grade)) for record, more in pairs)
    return AttemptGains(
        samples=len(pairs),
        count=sum(more.count for _, more in pairs),
        cost_usd=round(sum(more.cost_usd for _, more in pairs), 6),
        ready_gained=sum(record.outcome in READY for record, _ in pairs),
        resolved_gained=changes["unresolved", "resolved"],
        resolved_lost=changes["resolved", "unresolved"],
        outages=sum(more.outage is not None for _, more in pairs),
    )


def _status(grade: Grade | None) -> str:
    return grade.status if grade else "ungraded"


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


def in_words(summary: Summary) -> str:
    lines = [f"{label:<17}{text}" for label, text in _rows(summary)]
    if summary.unfinished:
        lines += ["", "Unfinished, so left out of the rates. Run it again to continue:"]
        lines += _unfinished(summary)
    if grading := summary.grading:
        if grading.ungraded_tasks:
            lines += ["", "Could not be graded, and counted as not resolved:"]
            lines += (f"  {_one_line(f'{t}: {why}')}" for t, why in grading.ungraded_tasks.items())
        lines += ["", grading.caveat]
    return "\n".join(lines)


def progress_line(key: tuple[str, int], result: SampleResult | Reason) -> str:
    if isinstance(result, Reason):
        return _one_line(f"{key[0]} #{key[1]}: unfinished. {result.detail}")
    why = f" ({result.reason.code})" if result.reason else ""
    grade = f", {result.grade.status}" if result.grade else ""
    more = f", {result.further_attempts.count + 1} attempts" if result.further_attempts else ""
    ending = f"{result.outcome}{why}{grade}{more}"
    return _one_line(f"{key[0]} #{key[1]}: {ending}, ${result.cost_usd:.2f}")


def _rows(summary: Summary) -> Iterator[tuple[str, str]]:
    yield "Tasks", str(summary.tasks)
    yield "Samples", f"{summary.finished} of {summary.finished + len(summary.unfinished)} finished"
    yield "Cost", f"${summary.cost_usd:.2f}"
    if (cost := summary.cost_per_sample) and (turns := summary.turns):
        yield (
            "Cost per sample",
            f"mean ${cost.mean:.2f}, median ${cost.median:.2f}, most ${cost.max:.2f}",
        )
        yield "Turns", f"mean {turns.mean:.1f}, median {turns.median:g}, most {turns.max:g}"
        yield "Outcomes", ", ".join(f"{n} {kind}" for kind, n in summary.outcomes.items())
        yield from _rates(summary.grading)
    if gains := summary.further_attempts:
        yield from _attempts(gains, is_graded=summary.grading is not None)


def _attempts(gains: AttemptGains, *, is_graded: bool) -> Iterator[tuple[str, str]]:
    samples = "1 sample" if gains.samples == 1 else f"{gains.samples} samples"
    outages = f"; {gains.outages} ended in an outage" if gains.outages else ""
    yield "Further attempts", f"{gains.count} in {samples}, for ${gains.cost_usd:.2f}{outages}"
    gained = f"{gains.ready_gained} proved or checked"
    if is_graded:
        gained += f", {gains.resolved_gained} resolved ({gains.resolved_lost} no longer resolved)"
    yield "They gained", gained


def _rates(grading: Grading | None) -> Iterator[tuple[str, str]]:
    if not grading:
        yield "Resolved", "not known: no finished task has hidden tests"
        return
    yield "Resolved", _share(grading)
    yield "Of the proved", _share(grading.proved)
    for each in grading.pass_at_k:
        tasks = "1 task" if each.tasks == 1 else f"{each.tasks} tasks"
        yield f"pass@{each.k}", f"{each.rate:.1%} over {tasks}"


def _share(tally: OutcomeCounts) -> str:
    if tally.resolved_rate is None:
        return "there are none"
    graded = tally.resolved + tally.unresolved
    text = f"{tally.resolved} of {graded + tally.ungraded} resolved ({tally.resolved_rate:.1%})"
    if tally.ungraded:
        text += f"; {tally.ungraded} could not be graded"
    if tally.ungraded and tally.resolved_rate_of_graded is not None:
        text += f"; {tally.resolved_rate_of_graded:.1%} of the rest"
    return text


def _unfinished(summary: Summary) -> Iterator[str]:
    by_cause = defaultdict(list)
    for each in summary.unfinished:
        by_cause[each.reason.detail].append(f"{each.instance_id} #{each.sample}")
    for cause, names in by_cause.items():
        yield f"  {_one_line(listed(names, _NAMED))}: {_one_line(cause)}"


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST else line[:_LONGEST] + "…"
