"""Parsing Maven's output for what its reports omit: compile errors, crashes and build failures."""

import re
from dataclasses import dataclass

from bot.languages.base.results import Cause

_LONGEST_LINE = 2_000
_COMPILE_ERROR = re.compile(
    r"\[ERROR\] (?:file://)?([^:]+\.(?:java|kt|groovy|scala)):"
    r"(?:\[[\d,]+\]| ?\(\d+, \d+\)|\d+:\d+) (?:error: )?(.*)"
)
_MISSING_NAME = re.compile(r"cannot find symbol|package \S+ does not exist|Unresolved reference")
_SYNTAX = re.compile(
    r".*\bexpected$|illegal (start|character)|reached end of file|unclosed |not a statement"
    r"|Expecting |Syntax error"
)
_DETAIL = re.compile(r"\s+(symbol|location|required|found|reason):")
_FAILED_GOAL = re.compile(r"\[ERROR\] Failed to execute goal ")
_EXPLAINED = re.compile(r"Compilation failure|There (are|was a) test failures?|forked (VM|process)")
_CLASS = re.compile(r"(?:\[ERROR\] )?([\w.$]+)")
_DEATH = "The forked VM terminated without properly saying goodbye"


@dataclass(frozen=True)
class CompileError:
    file: str
    cause: Cause
    message: str


@dataclass(frozen=True)
class MavenOutput:
    compile_errors: tuple[CompileError, ...]
    """The first compile error in each file."""
    died: bool
    crashed: str
    """The class that was running when the JVM died, if any."""
    failure: str
    """Any other error that kept a module's tests from running."""


def read_output(text: str) -> MavenOutput:
    lines = [line[:_LONGEST_LINE].rstrip() for line in text.split("\n")]
    failed = [line for line in lines if _FAILED_GOAL.match(line)]
    ended_badly = "[INFO] BUILD FAILURE" in lines or bool(failed)
    # Only if the build failed, since the tests of a Java tool may print compile errors.
    errors = _compile_errors(lines) if ended_badly else {}
    others = [line for line in failed if not _EXPLAINED.search(line)]
    if not errors:
        others += (line for line in failed if "Compilation failure" in line)
    if not any(line.startswith("[INFO] BUILD ") for line in lines):
        others += (line for line in lines if line.startswith("[ERROR] The build could not read"))
    after = (lines[n + 1] for n, line in enumerate(lines[:-1]) if line.endswith("Crashed tests:"))
    crashed = _CLASS.fullmatch(next(after, ""))
    return MavenOutput(
        tuple(errors.values()),
        died=any(_DEATH in line for line in lines),
        crashed=crashed[1] if crashed else "",
        failure=others[0].removeprefix("[ERROR] ") if others else "",
    )


def _compile_errors(lines: list[str]) -> dict[str, CompileError]:
    errors = {}
    for place, line in enumerate(lines):
        if (found := _COMPILE_ERROR.match(line)) and found[1] not in errors:
            details = filter(_DETAIL.match, lines[place + 1 : place + 3])
            message = "\n".join([line.removeprefix("[ERROR] "), *details])
            errors[found[1]] = CompileError(found[1], _cause(found[2]), message)
    return errors


def _cause(error: str) -> Cause:
    if _MISSING_NAME.match(error):
        return "missing_name"
    return "syntax" if _SYNTAX.match(error) else "other"
