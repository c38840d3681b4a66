"""Formatting an evaluation's summary and progress as text."""

from collections import defaultdict
from collections.abc import Iterator

from bot.domain import Reason
from bot.evaluation.results import SampleResult
from bot.evaluation.summary import Grading, OutcomeCounts, Summary
from bot.text import listed

_LONGEST = 300
_NAMED = 3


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
    return _one_line(f"{key[0]} #{key[1]}: {result.outcome}{why}{grade}, ${result.cost_usd:.2f}")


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
