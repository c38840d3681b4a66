"""The gates that a proof must pass, and its verdict, as a pure function of test results."""

from collections.abc import Iterator

from bot.domain import Proof, Reason, Reproducer, Verdict
from bot.languages.base.results import Results
from bot.proof import wording
from bot.proof.evidence import Comparison, Evidence, FirstPass, added


def decide(evidence: Evidence) -> Proof:
    """Return `unproved` if a gate objects, `proved` if there is a reproducer, or else `checked`."""
    first = evidence.first
    gates = (_parses, _red, _green, _no_regression, _docs_or_tests_only)
    reasons = tuple(reason for gate in gates for reason in gate(evidence))
    verdict: Verdict = "unproved" if reasons else "proved" if evidence.reproducers else "checked"
    told = {*evidence.reproducers, *evidence.flaky}
    passing = {test.id for test in first.fix.having("passed")}
    passed = first.base.having("passed")
    gone = added(passed, first.fix.having("passed"))
    still_passing = {test.id for test in passed} - first.broken - gone
    return Proof(
        verdict=verdict,
        reasons=reasons,
        reproducers=tuple(_reproducer(test, first.test) for test in evidence.reproducers),
        regressions=tuple(evidence.regressions),
        flaky=tuple(evidence.flaky),
        already_failing=tuple(_already_failing(evidence, told)),
        changed_expectations=tuple(sorted({*evidence.broken} - {*evidence.regressions})),
        new_passing=tuple(sorted((first.written & passing) - told)),
        still_passing=len(still_passing - told),
    )


def _parses(evidence: Evidence) -> Iterator[Reason]:
    if evidence.unparsable:
        yield wording.broken_tests(evidence.unparsable)


def _red(evidence: Evidence) -> Iterator[Reason]:
    first = evidence.first
    if evidence.reproducers or not first.split.changes_product:
        return
    if evidence.unparsable or first.newly_red.intersection(evidence.not_green):
        return  # something is red, and another gate says what is wrong with it
    heading = "No test fails without the fix and passes with it."
    if not first.split.tests:
        changed = ", ".join((first.split.source + first.split.build)[:5])
        heading += f" The change is to {changed}, and to no test."
    causes = [
        *_unloaded_without_fix(first),
        *_near_misses(evidence),
        *_modules_without_tests(first),
    ]
    yield wording.reason("not_red", heading, causes)


def _unloaded_without_fix(first: FirstPass) -> Iterator[str]:
    for error in (error for error in first.test.load_errors if error.id not in first.known_errors):
        if error.cause == "missing_name":
            yield f"only a new test that passes can count when {wording.unloadable(error)}"
        else:
            yield wording.not_a_missing_name(error)


def _near_misses(evidence: Evidence) -> Iterator[str]:
    first = evidence.first
    for test in first.fix.having("passed"):
        if first.test.status(test.id) == "failed" and first.was_edited_with_source(test):
            yield f"{test.id} was edited along with the source that it is written in"
    for test_id in sorted(first.turned_green.intersection(evidence.flaky)):
        yield f"{test_id} is flaky: its result differed between runs"
    for test_id in sorted(first.new - first.turned_green):
        if test_id in first.test.tests:
            yield f"without the fix, {wording.describe_outcome(test_id, first.test)}"


def _green(evidence: Evidence) -> Iterator[Reason]:
    problems = [
        wording.unloadable(error)
        for error in evidence.first.new_load_errors
        if error.id not in evidence.flaky_errors and error not in evidence.unparsable
    ]
    problems += (_describe_worst_outcome(test, evidence.fixed) for test in evidence.not_green)
    if problems:
        yield wording.reason("not_green", "With the change, these do not pass:", problems)


def _no_regression(evidence: Evidence) -> Iterator[Reason]:
    if not evidence.regressions:
        return
    heading = "These pass on base, and the change breaks them."
    if evidence.first.split.old_tree != evidence.first.split.fix_tree:
        heading += (
            " They were run as base has them, so editing or deleting one does not help, "
            "unless its new version fails without the fix."
        )
    fates = (wording.describe_outcome(test, evidence.first.old) for test in evidence.regressions)
    yield wording.reason("regression", heading, fates)


def _docs_or_tests_only(evidence: Evidence) -> Iterator[Reason]:
    """Check a change to only docs or tests: it silences no failure, and its new tests pass."""
    first = evidence.first
    if evidence.reproducers or first.split.changes_product:
        return
    if silenced := sorted(test for test in first.silenced if not evidence.edited.is_flaky(test)):
        heading = (
            "These fail on base and stop failing when only test code changes. No run can tell a "
            "repaired test from a weakened one, so a person has to; a fix belongs in the source:"
        )
        yield wording.reason(
            "not_red", heading, (wording.describe_outcome(t, first.base) for t in silenced)
        )
    unproven = [
        _describe_worst_outcome(test, evidence.fixed)
        for test in sorted(first.written - {*evidence.not_green})
        if first.fix.status(test) != "passed" or not evidence.fixed.is_confirmed(test)
    ]
    unproven += _modules_without_tests(first)
    if unproven:
        yield wording.reason("not_green", "New tests have to run and pass twice:", unproven)


def _modules_without_tests(first: FirstPass) -> Iterator[str]:
    """Yield a message for each changed test file that loads but runs no test."""
    ran = {test.file for test in first.fix.tests.values()}
    for path in first.split.modules:
        if path not in ran and not first.fix.hidden_by(f"{path}::"):
            yield f"the test command runs no test in {path}"


def _describe_worst_outcome(test_id: str, comparison: Comparison) -> str:
    runs = comparison.runs("after", "whole") + comparison.runs("after", "alone")
    worst = next((results for results in runs if results.status(test_id) != "passed"), runs[0])
    prefix = "flaky: " if comparison.is_flaky(test_id) else ""
    return prefix + wording.describe_outcome(test_id, worst)


def _reproducer(test_id: str, results: Results) -> Reproducer:
    if error := results.hidden_by(test_id):
        return Reproducer(id=test_id, failure=error.message, by_load_error=True)
    return Reproducer(id=test_id, failure=results.tests[test_id].message)


def _already_failing(evidence: Evidence, told: set[str]) -> list[str]:
    base = evidence.first.base
    fixed = {base.hidden_by(test) for test in evidence.reproducers}
    unloaded = {error.id for error in base.load_errors if error not in fixed}
    return sorted(unloaded | ({test.id for test in base.having("failed")} - told))
