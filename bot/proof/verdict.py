"""The gates that a proof must pass, and its verdict, as a pure function of test results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.domain import Check, Finding, Proof, Reason, Reproducer, Terms, Verdict
from bot.languages.base.results import Results
from bot.proof import wording
from bot.proof.evidence import Comparison, Evidence, FirstPass, added
from bot.text import printable

A_FIX = Terms()


@dataclass(frozen=True)
class Shown:
    """What speaks for and against a claim other than `fix`, besides the results of tests."""

    objections: tuple[Reason, ...] = ()
    resolved: tuple[Finding, ...] = ()
    checks: tuple[Check, ...] = ()


def decide(evidence: Evidence, terms: Terms = A_FIX) -> Proof:
    """Return `unproved` if a gate objects, `proved` if there is a reproducer, or else `checked`.

    Only a fix has reproducers. Any other claim has yet to pass `with_shown`.
    """
    first, is_fix = evidence.first, terms.claim == "fix"
    reproducers = evidence.reproducers if is_fix else []
    broken = evidence.regressions if is_fix else evidence.broken
    regressions = [test for test in broken if test not in terms.accepted]
    accepted = [test for test in evidence.broken if test in terms.accepted]
    needless = [test for test in terms.accepted if test not in accepted]
    reasons = (
        *_parses(evidence),
        *(_red(evidence) if is_fix else ()),
        *(_same_behaviour(evidence, accepted) if terms.claim == "refactor" else ()),
        *_green(evidence),
        *_no_regression(evidence, regressions, needless, is_fix=is_fix),
        *_docs_or_tests_only(evidence),
    )
    verdict: Verdict = "unproved" if reasons else "proved" if reproducers else "checked"
    told = {*reproducers, *evidence.flaky}
    passing = {test.id for test in first.fix.having("passed")}
    passed = first.base.having("passed")
    gone = added(passed, first.fix.having("passed"))
    still_passing = {test.id for test in passed} - first.broken - gone
    return Proof(
        verdict=verdict,
        claim=terms.claim,
        reasons=reasons,
        reproducers=tuple(reproducer(test, first.test) for test in reproducers),
        not_green=tuple(test for test in evidence.not_green if test not in regressions),
        regressions=tuple(regressions),
        accepted=tuple(accepted),
        accepted_by=terms.accepted_by if accepted else "",
        flaky=tuple(evidence.flaky),
        already_failing=tuple(_already_failing(evidence, {*told, *evidence.reproducers})),
        changed_expectations=tuple(sorted({*evidence.broken} - {*regressions, *accepted})),
        new_passing=tuple(sorted((first.written & passing) - told)),
        still_passing=len(still_passing - told),
        checks=(Check.of("accept", (("", 0, _needless(t)) for t in needless)),) * bool(needless),
    )


def with_shown(proof: Proof, shown: Shown) -> Proof:
    """Finish the verdict on a claim. Only `check` can be `proved`, by findings that are gone."""
    reasons = (*shown.objections, *proof.reasons)
    resolved = shown.resolved if proof.claim == "check" else ()
    verdict: Verdict = "unproved" if reasons else "proved" if resolved else "checked"
    changes = {"verdict": verdict, "reasons": reasons, "resolved": resolved}
    return proof.model_copy(update=changes).with_checks(*shown.checks)


def unless_proposed(proof: Proof, terms: Terms) -> Proof:
    """Withhold the verdict on a claim that holds, if no person has named or accepted it."""
    if proof.verdict == "unproved" or terms.claim == "fix" or not terms.is_proposed:
        return proof
    detail = f"The claim `{terms.claim}` holds, but counts only if a person names or accepts it."
    reasons = (Reason(code="claim_not_accepted", detail=detail),)
    return proof.model_copy(update={"verdict": "unproved", "reasons": reasons})


def _needless(test_id: str) -> str:
    return printable(
        f"{test_id} is accepted, but it is not the id of a test that passes on base and that the "
        "change breaks, so it excuses nothing."
    )


def _same_behaviour(evidence: Evidence, accepted: Sequence[str]) -> Iterator[Reason]:
    """Check a refactor: no test tells the two sides apart, even one inside the source."""
    base, old = evidence.first.base, evidence.first.old
    differing = [
        f"without the change, {wording.describe_outcome(test, evidence.first.test)}"
        for test in evidence.reproducers
    ]
    differing += (
        f"{test.id} was edited along with the source that it is written in"
        for test in old.having("passed")
        if test.id in base.tests and test.id not in accepted
        if not test.is_separable and test.code != base.tests[test.id].code
    )
    if differing:
        heading = (
            "The change alters behaviour, so it is no refactor. If that is meant, it is a fix:"
        )
        yield wording.reason("claim_not_met", heading, differing)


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
    for test_id, why in sorted(evidence.discounted.items()):
        yield f"{test_id} does not count: {why}"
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


def _no_regression(
    evidence: Evidence, regressions: Sequence[str], needless: Sequence[str], *, is_fix: bool
) -> Iterator[Reason]:
    if not regressions:
        return
    heading = "These pass on base, and the change breaks them."
    if evidence.first.split.old_tree != evidence.first.split.fix_tree:
        heading += " They were run as base has them, so editing or deleting one does not help"
        heading += ", unless its new version fails without the fix." if is_fix else "."
    fates = (wording.describe_outcome(test, evidence.first.old) for test in regressions)
    yield wording.reason("regression", " ".join([heading, *map(_needless, needless)]), fates)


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


def reproducer(test_id: str, results: Results) -> Reproducer:
    if error := results.hidden_by(test_id):
        return Reproducer(id=test_id, failure=error.message, by_load_error=True)
    return Reproducer(id=test_id, failure=results.tests[test_id].message)


def _already_failing(evidence: Evidence, told: set[str]) -> list[str]:
    base = evidence.first.base
    fixed = {base.hidden_by(test) for test in evidence.reproducers}
    unloaded = {error.id for error in base.load_errors if error not in fixed}
    return sorted(unloaded | ({test.id for test in base.having("failed")} - told))
