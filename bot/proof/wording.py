"""The text of reasons. The model reads them as refusals, and a reviewer reads them too."""

from collections.abc import Iterable

from bot.domain import Reason
from bot.languages.base.results import LoadError, Results
from bot.text import clip, first_few, printable

_ITEMS = 10
_ITEM_CHARACTERS = 900


def reason(code: str, heading: str, items: Iterable[str] = ()) -> Reason:
    return Reason(code=code, detail=listing(heading, items))


def listing(heading: str, items: Iterable[str]) -> str:
    few = first_few(list(items), _ITEMS)
    lines = [clip(item, _ITEM_CHARACTERS).replace("\n", "\n    ") for item in few]
    return printable("\n- ".join([heading, *lines]))


def describe_outcome(test_id: str, results: Results) -> str:
    """Describe a test's outcome in one run."""
    if error := results.hidden_by(test_id):
        return f"{test_id} did not run, because {unloadable(error)}"
    if not (test := results.tests.get(test_id)):
        return f"{test_id} did not run: the runner no longer finds it"
    said = f": {test.message}" if test.message else ""
    verb = {"passed": "passes", "failed": "fails", "skipped": "is skipped"}[test.status]
    return f"{test_id} {verb}{said}"


def unloadable(error: LoadError) -> str:
    fate = "fails outside any test" if error.hides == () else "cannot be loaded"
    return f"{error.id} {fate}: {error.message}"


def broken_tests(errors: Iterable[LoadError]) -> Reason:
    items = dict.fromkeys(f"{error.file}: {error.message}" for error in errors)
    return reason("broken_test", "A test file cannot be parsed, which reproduces nothing:", items)


def not_a_missing_name(error: LoadError) -> str:
    return (
        f"{error.id} cannot be loaded, which counts only when a name does not exist yet. "
        f"If this error is the bug, trigger it inside a test: {error.message}"
    )
