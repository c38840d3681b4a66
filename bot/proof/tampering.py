"""The first gate: a change may not alter how the tests that judge it are chosen or reported."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from bot.config import PATHS, RECIPE_KEYS, Config, parse_config
from bot.domain import Reason
from bot.errors import ConfigError
from bot.git import Entry
from bot.languages.base.results import Results
from bot.languages.base.runner import Kind, Runner
from bot.languages.base.trees import Diff, Tree
from bot.proof import command_scripts, wording

_NAMED_AS_TESTS = re.compile(r"(?i)(test|spec|check)[^/]*$")


def reads(path: str, entry: Entry) -> bool:
    """Check whether the tampering check needs this file's content."""
    return path in PATHS or command_scripts.reads(path, entry)


def check_tampering(
    diff: Diff, kinds: Mapping[str, Kind], runners: Sequence[Runner]
) -> tuple[Reason, ...]:
    """Return a reason if the change alters how tests are run or reported, else nothing."""
    objections = list(_recipe_changes(diff))
    support = {path for path, kind in kinds.items() if kind == "support"}
    for runner in runners:
        objections += command_scripts.changes(diff, runner.suite, support)
        objections += runner.objections(diff, kinds)
    if not objections:
        return ()
    heading = (
        "The change alters how tests are run or reported, so their results would prove nothing. "
        "Leave these out, or make them a change of their own:"
    )
    return (wording.reason("judge_changed", heading, dict.fromkeys(objections)),)


def _recipe_changes(diff: Diff) -> Iterator[str]:
    if not any(map(diff.touches, PATHS)):
        return
    try:
        after = _config(diff.fix)
    except ConfigError as error:
        yield f"the config cannot be read: {error}"
        return
    try:
        before = _config(diff.base)
    except ConfigError:
        before = Config()
    path = next(filter(diff.touches, PATHS))
    for key in RECIPE_KEYS:
        if getattr(before, key) != getattr(after, key):
            yield f"{path}: `{key}` changed"


def _config(tree: Tree) -> Config:
    return next((parse_config(tree.data(path), path) for path in PATHS if path in tree), Config())


def misplaced_tests(source: Collection[str], base: Results) -> Reason | None:
    """Object to test files classed as source: they could be weakened, the old version unrun."""
    plain = {test.file for test in base.tests.values() if not (test.code or test.is_separable)}
    files = sorted(path for path in plain.intersection(source) if _NAMED_AS_TESTS.search(path))
    heading = f"These hold tests but count as source. List them in `test.paths` in {PATHS[0]}."
    return wording.reason("judge_changed", heading, files) if files else None
