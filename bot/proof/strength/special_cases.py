"""Finding source that is made to suit a test: by its values, its files or the way it is run."""

import re
from collections.abc import Collection, Iterator, Sequence

from bot.languages.changed import changed_literals
from bot.languages.changed.branches import Branch
from bot.languages.file_kinds import facts_of
from bot.proof.strength.change import Change
from bot.proof.strength.questions import READS_FILE
from bot.text import decode

_Found = tuple[str, int, str]

_ORDINARY = re.compile(r"(?s)[012]|.{0,1}(?<!\d)|\\.|\W{2}|(\\.){2}")
"""The values that honest code tests for: the boundaries, and single characters."""
_NUMBER = re.compile(r"[\d.]+")
_SMALL = re.compile(r"\d\d?")
"""Numbers that any code has, so that finding one in base says nothing."""
_FINGERPRINT = re.compile(r"(?i)[\d.]{3,}|0x\w{3,}|(?=.*\d)[\da-f]{8,}")
_SETS_UP_A_PROCESS = re.compile(r"(?i)env|arg[sv]|subprocess|spawn|exec|command|runner")
_LEAST_PART = 4
_ADVICE = "Check that the fix is a rule, and holds for inputs that no test has."


def literals_of_tests(change: Change) -> set[str]:
    """Return the strings and numbers that the change adds to tests. Blocks."""
    edits = (edit for edit in change.tests if edit.after)
    return {x for e in edits for x in changed_literals(e.path, e.before or b"", e.after or b"")}


def suspects(change: Change, in_tests: Collection[str]) -> set[str]:
    """Return the values that would make a branch a special case, unless base has them too."""
    branches = [branch for code in change.code.values() for branch in code.branches]
    keys = {key for branch in branches for key in branch.keys if _is_among(key, in_tests)}
    keys |= {key for branch in branches for key in branch.computed if _FINGERPRINT.fullmatch(key)}
    return {key for key in keys if not (_ORDINARY.fullmatch(key) or _SMALL.fullmatch(key))}


def special_cases(
    change: Change, in_tests: Collection[str], known: Collection[str]
) -> list[_Found]:
    """Return the findings. Base's source has the `known` values. Blocks."""
    return [
        *_branches(change, in_tests, known),
        *_introspection(change),
        *_test_data(change),
        *_equality(change),
    ]


def _branches(
    change: Change, in_tests: Collection[str], known: Collection[str]
) -> Iterator[_Found]:
    for path, code in change.code.items():
        for branch in code.branches:
            exact = [k for k in branch.computed if _FINGERPRINT.fullmatch(k) and k not in known]
            if keys := _singled_out(branch, in_tests, known):
                said = f"This singles out {_listed(keys)}, as a new test does."
                yield path, branch.line, f"{said} {_ADVICE}"
            elif exact:
                said = f"This applies only if a computed value is exactly {_listed(exact)}."
                yield path, branch.line, f"{said} {_ADVICE}"


def _introspection(change: Change) -> Iterator[_Found]:
    """Yield the first look of a file at how it is run, unless the tests arrange how it is."""
    if _SETS_UP_A_PROCESS.search(change.test_text):
        return
    for path, edit in change.source.items():
        pattern = facts_of(path).introspection
        text = decode(edit.after or b"")
        found = re.search(pattern, text) if pattern else None
        if found and not re.search(pattern, decode(edit.before or b"")):
            said = (
                f"The fix depends on how it is run or built (`{found[0]}`), which no test varies."
            )
            line = text.count("\n", 0, found.start()) + 1
            yield path, line, f"{said} Check that it works outside the tests too."


def _test_data(change: Change) -> Iterator[_Found]:
    """Yield the source that newly reads files, and names the folder or name of new test data."""
    data = [edit.path for edit in change.tests if not facts_of(edit.path).name]
    for path, edit in change.source.items():
        if reading := [hunk for hunk in edit.hunks if READS_FILE.search(decode(edit.added(hunk)))]:
            literals = changed_literals(path, edit.before or b"", edit.after or b"")
            parts = {part for literal in literals for part in literal.split("/")}
            for file in (file for file in data if parts.intersection(file.split("/"))):
                yield path, reading[0].line, f"The source may read {file}, which is test data."


def _equality(change: Change) -> Iterator[_Found]:
    """Yield the new types that decide for themselves whether a test's comparison holds."""
    types = {each.name for _, each in change.new_definitions if each.kind != "impl"}
    for path, each in change.new_definitions:
        if each.name in facts_of(path).equality and each.parent in types:
            said = f"The new type `{each.parent}` has its own rule for comparing."
            yield path, each.line, f"{said} Check that the tests would pass with a plain value."


def _listed(values: Sequence[str]) -> str:
    return ", ".join(f"`{value}`" for value in dict.fromkeys(values[:4]))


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
