"""Counting a flaky test's failures over many runs, since such a test cannot prove a fix."""

import time
from collections.abc import Sequence

from bot.domain import Proof, Reason, Tally
from bot.languages.base.results import Results, Selection, is_under
from bot.proof.running.trials import NamedTree, TreeTester

RUNS = 30
SECONDS_A_SIDE = 300
_FIRST_REPEAT = 100  # above the repeat numbers that the gates use


async def repeat(trials: TreeTester, subject: NamedTree, names: Sequence[str]) -> list[Results]:
    """Run the named tests `RUNS` times, or as often as time allows, but at least twice."""
    deadline, runs = time.monotonic() + SECONDS_A_SIDE, list[Results]()
    while len(runs) < RUNS and (len(runs) < 2 or time.monotonic() < deadline):
        selection = Selection(frozenset(names))
        runs.append(await trials.run(subject, selection, repeat=_FIRST_REPEAT + len(runs)))
    return runs


def tally(name: str, before: Sequence[Results], after: Sequence[Results] = ()) -> Tally:
    """Count a test's failures before and after the fix. After, skipped or absent is a failure."""

    def statuses(results: Results) -> set[str]:
        return {test.status for test in results.tests.values() if is_under(test.id, name)}

    return Tally(
        id=name,
        failed_before=sum("failed" in statuses(results) for results in before),
        runs_before=len(before),
        failed_after=sum(statuses(results) != {"passed"} for results in after),
        runs_after=len(after),
    )


def with_tallies(proof: Proof, tallies: Sequence[Tally]) -> Proof:
    """Add failure counts to a proof. They can only weaken it: a flaky test is no reproducer."""
    flaky_tests = [
        each.id for each in tallies if each.failed_after or each.failed_before < each.runs_before
    ]
    steady = tuple(r for r in proof.reproducers if not any(is_under(r.id, n) for n in flaky_tests))
    reasons = [*proof.reasons]
    if proof.reproducers and not steady:
        detail = "The only tests that went from failing to passing do not fail every time."
        reasons.append(Reason(code="not_red", detail=detail))
    reasons += (
        Reason(
            code="not_green",
            detail=f"With the change, {each.id} still does not pass "
            f"in {each.failed_after} of {each.runs_after} runs.",
        )
        for each in tallies
        if each.failed_after
    )
    changes = {
        "verdict": "unproved" if reasons else proof.verdict,
        "reasons": tuple(reasons),
        "reproducers": steady,
        "flaky": tuple(sorted({*proof.flaky, *flaky_tests})),
        "tallies": tuple(tallies),
    }
    return proof.model_copy(update=changes)
