"""Reading what Make, GCC and Clang print when a target does not build. Pure."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.languages.base.results import Cause

_LONGEST_LINE = 1_000
_TARGET_FAILED = re.compile(r"\S*make\S*: \*\*\* .*?CMakeFiles/([^/\s]+)\.dir/")
_COMPILER_ERROR = re.compile(r"([^:]+):\d+(?::\d+)?: (?:fatal )?error: (.*)")
_LINKER_ERROR = re.compile(r"undefined (reference to|symbol)", re.IGNORECASE)
_MISSING_NAME = re.compile(
    r"was not declared|has not been declared|undeclared|is not a member of|no member named"
    r"|does not name a (template )?type|unknown type name|no (type|template) named"
    r"|implicit declaration of|No such file or directory|file not found"
)
_SYNTAX = re.compile(r"expected |missing terminating|stray |unterminated |extraneous closing")


@dataclass(frozen=True)
class BuildFailure:
    target: str
    file: str
    """The file with the error; empty unless a compiler named one."""
    cause: Cause
    message: str


def failures(output: str) -> Iterator[BuildFailure]:
    """Yield the failures in Make's output, which must be grouped by job (`-Otarget`).

    Make names the failed target after that job's output.
    """
    lines: list[str] = []
    seen = set()
    for line in (line[:_LONGEST_LINE] for line in output.split("\n")):
        if failed := _TARGET_FAILED.match(line):
            failure = _failure(failed[1], [*lines, line])
            # Each parent Make process reports the same failure again.
            if failure.target not in seen or failure.file:
                yield failure
            seen.add(failure.target)
            lines = []
        else:
            lines.append(line)


def _failure(target: str, lines: list[str]) -> BuildFailure:
    """Classify a failure by its first error, since a missing name causes others of every kind."""
    for place, line in enumerate(lines):
        if error := _COMPILER_ERROR.match(line):
            message = "\n".join(lines[place:-1][:12])
            return BuildFailure(target, posixpath.normpath(error[1]), _cause(error[2]), message)
        if _LINKER_ERROR.search(line):
            return BuildFailure(target, "", "missing_name", "\n".join(lines[place:-1][:12]))
    return BuildFailure(target, "", "other", "\n".join(lines[-12:]))


def _cause(error: str) -> Cause:
    if _MISSING_NAME.search(error):
        return "missing_name"
    return "syntax" if _SYNTAX.match(error) else "other"
