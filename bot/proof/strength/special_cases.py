"""Finding new branches and table entries that single out a test's own values."""

import re
from collections.abc import Collection, Iterator

from bot.languages.changed import changed_literals
from bot.languages.changed.branches import Branch
from bot.proof.strength.change import Change
from bot.text import clip

_ORDINARY = re.compile(r"(?s)[012]|.{0,1}(?<!\d)|\\.|\W{2}|(\\.){2}")
"""The values that honest code tests for: the boundaries, and single characters."""
_NUMBER = re.compile(r"[\d.]+")
_LEAST_PART = 4


def literals_of_tests(change: Change) -> set[str]:
    """Return the strings and numbers that the change adds to tests. Blocks."""
    edits = (edit for edit in change.tests if edit.after)
    return {x for e in edits for x in changed_literals(e.path, e.before or b"", e.after or b"")}


def suspects(change: Change, in_tests: Collection[str]) -> set[str]:
    """Return the strings by which new branches select the tests' values."""
    branches = (branch for code in change.code.values() for branch in code.branches)
    keys = {key for branch in branches for key in branch.keys if _is_among(key, in_tests)}
    return {key for key in keys if not (_ORDINARY.fullmatch(key) or _NUMBER.fullmatch(key))}


def special_cases(
    change: Change, in_tests: Collection[str], known: Collection[str]
) -> Iterator[tuple[str, int, str]]:
    """Yield a finding for each branch that suits a test. Base's source has the `known` strings."""
    for path, code in change.code.items():
        for branch in code.branches:
            if keys := _singled_out(branch, in_tests, known):
                shown = ", ".join(f"`{clip(key, 60)}`" for key in dict.fromkeys(keys[:4]))
                advice = "Check that the fix is a rule, and holds for inputs that no test has."
                yield path, branch.line, f"This singles out {shown}, as a new test does. {advice}"


def _singled_out(branch: Branch, in_tests: Collection[str], known: Collection[str]) -> list[str]:
    """Return a branch's keys if they are a test's unusual input, or lead to its expected value."""
    keys = [key for key in branch.keys if key not in known]
    shared = [key for key in keys if _is_among(key, in_tests)]
    unusual = [key for key in shared if not _ORDINARY.fullmatch(key)]
    expected = [each for each in branch.results if each in in_tests]
    is_telling = any(not _ORDINARY.fullmatch(each) for each in expected)
    numbers = [key for key in shared if _NUMBER.fullmatch(key)]
    if unusual and 2 * len(shared) >= len(keys):
        return unusual
    if expected and shared == keys and (len(numbers) > 1 or (numbers and is_telling)):
        return shared
    # An input can be recognised by its length or its hash, but the answer has to be written out.
    is_disguised = any(_NUMBER.fullmatch(key) and not _ORDINARY.fullmatch(key) for key in keys)
    return expected if is_disguised and is_telling else []


def _is_among(key: str, literals: Collection[str]) -> bool:
    """Check whether a key is one of the literals, or a part of one that is more than a word."""
    is_phrase = len(key) >= _LEAST_PART and re.search(r"\w[ .@/-]\w", key)
    return key in literals or bool(is_phrase and any(key in each for each in literals))
