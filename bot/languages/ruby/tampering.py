"""Detecting changes that tamper with how a Ruby project's tests run."""

import re
from collections.abc import Iterable, Iterator, Mapping

from bot.languages.base.runner import Kind
from bot.languages.base.trees import Diff

_SETTINGS = re.compile(r"(^|/)(\.rspec(-local)?|\.?test-unit\.yml|minitest/[^/]*_plugin\.rb)$")
_FRAMEWORK = re.compile(r"(^|/)(lib|tests?|specs?)/(minitest|rspec|test/unit|test-unit)(/|\.rb$)")
_IN_TESTS = {
    r"^\s*(f(it|describe|context|specify)\b *[('\"A-Z]|focus\s*$)|, *(:focus\b|focus: *true)": (
        "focuses on some tests, which leaves the others out"
    ),
    r"\.(filter_run\w*|(in|ex)clusion_filter)\b|\bconfig\.((exclude_)?pattern|dry_run) *=": (
        "changes which tests are run"
    ),
}
_IN_SOURCE = r"\b(RSpec|Mini[tT]est|Test::Unit)\b"


def tampering_in(
    diff: Diff, kinds: Mapping[str, Kind], paths: Iterable[str], command: str
) -> Iterator[str]:
    for path in paths:
        is_test = kinds[path] in ("module", "support")
        if is_test and "fixture" in path:
            continue
        if _SETTINGS.search(path):
            yield f"{path}: the test framework takes its settings from this file"
        elif path.endswith(".rake") and "rakelib/" in path and re.search(r"\brake\b", command):
            yield f"{path}: the test command runs this file"
        elif _FRAMEWORK.search(path) and not any(map(_FRAMEWORK.search, diff.base.entries)):
            yield f"{path}: would take the place of a file of the test framework"
        elif path.endswith(".rb"):
            yield from (f"{path}: {each}" for each in _additions(diff, path, is_test=is_test))


def _additions(diff: Diff, path: str, *, is_test: bool) -> Iterator[str]:
    before, after = (re.sub(r"(?m)^\s*#.*", "", tree.text(path)) for tree in (diff.base, diff.fix))
    signs = {r"ReprobotRecorder|\.reprobot-": "accesses the test report"}
    if is_test:
        signs |= _IN_TESTS
    elif not re.search(_IN_SOURCE, before):  # a library of matchers names its framework anyway
        signs[_IN_SOURCE] = "refers to the test framework"
    for pattern, meaning in signs.items():
        if len(re.findall(pattern, after, re.M)) > len(re.findall(pattern, before, re.M)):
            yield meaning
