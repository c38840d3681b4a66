"""Turning PHPUnit's JUnit report, and the errors that only its output has, into results."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence

from bot.languages.base.paths import stem
from bot.languages.base.reports.junit import Case
from bot.languages.base.results import Cause, LoadError, Result, Results, unique_ids

_DATA_SET = re.compile(r' with data set (?:"(.*)"|(#\d+))$', re.DOTALL)
_STAND_IN = re.compile(r"(Error|Warning)$|PHPUnit\.Framework\.")
"""The class and name of the tests by which PHPUnit 9 reports one that it could not build."""
_BAD_PROVIDER = re.compile(
    r"The data provider (?:\S+ )?specified for ([\w\\]+)::(\w+) is invalid\.?\n"
    r"((?:.+\n|\n(?=\S+:\d))*)"
)
_FATAL = re.compile(
    r"(?:Fatal|Parse) error: +(?P<what>.+?) in (?P<file>\S+?)(?::| on line )\d+"
    r"|Message: +(?P<what10>.+)\nLocation: (?P<file10>\S+):\d+"
)
_MISSING_NAME = re.compile(
    r"(Class|Interface|Trait|Enum) \S+ not found|Call to undefined (function|method)"
    r"|Undefined (class )?constant|Failed opening required"
)
_SYNTAX = re.compile(r"syntax error|Unclosed '|Unmatched '|ParseError")


def read_results(
    cases: Sequence[Case], output: str, files: Sequence[str], clean: Callable[[str], str]
) -> Results:
    """Build the results of a run. `files` are the PHP files, and `clean` makes text fit to show."""
    real = [case for case in cases if not _STAND_IN.match(case.classname + case.name)]
    # An inherited test belongs to the file of the class that inherits it.
    homes = [clean(case.suite_file or case.file) for case in real]
    ids = unique_ids(clean(_id(case, file)) for case, file in zip(real, homes, strict=True))
    tests = (
        Result(each, case.status, file, each, clean(case.message))
        for each, case, file in zip(ids, real, homes, strict=True)
    )
    return Results.of(tests, _provider_errors(output, files, clean))


def fatal_error(output: str, folder: str, clean: Callable[[str], str]) -> LoadError | None:
    """Return the error that stopped PHPUnit as it loaded the test files, if there was one."""
    found = _FATAL.search(output)
    if not found or re.search(r"(?m)^PHPUnit \S+ by ", output):  # printed once all has loaded
        return None
    file = clean(found["file"] or found["file10"])
    return LoadError(file, folder, file, _cause(found[0]), clean(found[0]))


def _id(case: Case, file: str) -> str:
    name = _DATA_SET.sub(lambda found: f"[{found[2] or found[1]}]", case.name)
    own = case.classname.rpartition(".")[2]
    return "::".join([file, *([] if own.endswith(stem(file)) or not own else [own]), name])


def _provider_errors(
    output: str, files: Sequence[str], clean: Callable[[str], str]
) -> Iterator[LoadError]:
    for holder, method, why in _BAD_PROVIDER.findall(output):
        path = f"{holder}.php".replace("\\", "/")
        named = (each for each in files if stem(each) == stem(path))
        file = max(
            named, key=lambda f: len(posixpath.commonprefix([f[::-1], path[::-1]])), default=""
        )
        test = clean(f"{file}::{method}")
        message = f"The data provider of {method} is invalid.\n{why}"
        yield LoadError(test, f"{test}[", clean(file), _cause(why), clean(message))


def _cause(error: str) -> Cause:
    if _SYNTAX.search(error):
        return "syntax"
    return "missing_name" if _MISSING_NAME.search(error) else "other"
