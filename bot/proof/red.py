"""The quick check that tests reproduce a problem, before there is a fix. It proves nothing yet."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bot.domain import Reason, Reproducer
from bot.languages.base.results import LoadError, Results, is_under
from bot.proof import wording
from bot.proof.evidence import added
from bot.proof.split import Split


@dataclass(frozen=True)
class ReproductionCheck:
    """The result of the reproduction check. It is accepted if `reasons` is empty."""

    reproducers: tuple[Reproducer, ...] = ()
    """The failing tests. A file that cannot load yet stands for its tests, as yet without ids."""
    reasons: tuple[Reason, ...] = ()


def decide_red(
    split: Split, named: Sequence[str], base: Results, test: Results
) -> ReproductionCheck:
    """Decide whether the tests reproduce a problem.

    Each test in `named` has to fail, and counts even if it already failed on base.
    """
    errors = [error for error in test.load_errors if _is_relevant(error, split, named, base)]
    if test.having("failed"):
        # Ignore errors that hide no test, such as a hook that the bug breaks too.
        errors = [e for e in errors if e.hides != () or e.cause != "other"]
    if unparsable := [e for e in errors if e.cause == "syntax" and e.file in split.tests]:
        return ReproductionCheck(reasons=(wording.broken_tests(unparsable),))
    if others := [error for error in errors if error.cause != "missing_name"]:
        return _refuse("No test was seen to fail.", map(wording.not_a_missing_name, others))

    failed = test.having("failed")
    newly_red = added(failed, base.having("failed"))
    reproducers = [
        Reproducer(id=each.id, failure=each.message)
        for each in failed
        if each.id in newly_red or any(is_under(each.id, name) for name in named)
    ]
    reproducers += (Reproducer(id=e.id, failure=e.message, by_load_error=True) for e in errors)
    if idle := [name for name in named if not _is_red(name, test)]:
        return _refuse(
            "Each named test has to fail without the fix.", _describe_outcomes(idle, test)
        )
    if not reproducers:
        return _refuse("No test fails without the fix.", _why_none_is_red(split, base, test))
    return ReproductionCheck(tuple(reproducers))


def without_doubtful(red: ReproductionCheck, doubts: Mapping[str, str]) -> ReproductionCheck:
    """Drop the reproducers that `doubts` gives a reason against, and refuse if none is left."""
    kept = tuple(test for test in red.reproducers if test.id not in doubts)
    if kept or not doubts:
        return ReproductionCheck(kept, red.reasons)
    items = (f"{test} does not count: {why}" for test, why in doubts.items())
    return _refuse("No test fails on what the product does.", items)


def _refuse(heading: str, items: Iterator[str]) -> ReproductionCheck:
    return ReproductionCheck(reasons=(wording.reason("not_red", heading, items),))


def _is_relevant(error: LoadError, split: Split, named: Sequence[str], base: Results) -> bool:
    is_new = all(error.id != earlier.id for earlier in base.load_errors)
    is_named = any(f"{name}::".startswith(error.hides) for name in named)
    return is_new or is_named or error.id in split.tests


def _is_red(name: str, results: Results) -> bool:
    failed = (test.id for test in results.having("failed"))
    return bool(results.hidden_by(f"{name}::")) or any(is_under(test, name) for test in failed)


def _describe_outcomes(names: Sequence[str], results: Results) -> Iterator[str]:
    for name in names:
        found = [test for test in results.tests if is_under(test, name) or is_under(name, test)]
        yield from (wording.describe_outcome(test, results) for test in found)
        if not found:
            yield f"the test command finds no test with the id {name} (from the repository's root)"


def _why_none_is_red(split: Split, base: Results, test: Results) -> Iterator[str]:
    new = added(test.tests.values(), base.tests.values())
    yield from (wording.describe_outcome(each, test) for each in sorted(new))
    for each in test.having("failed"):
        yield f"{each.id} already fails on base; if it shows this problem, name it in `tests`"
    for path in split.modules:
        ran = [each for each in test.tests.values() if each.file == path]
        if not ran:
            yield f"the test command runs no test in {path}"
        elif not any(each.id in new or each.status == "failed" for each in ran):
            yield f"{path} has no new test, and none of its {len(ran)} fails"
