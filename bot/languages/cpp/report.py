"""Parsing what CMake, Make, the compilers and CTest report. Pure."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel, TypeAdapter, ValidationError

from bot.languages.base.reports.junit import Case
from bot.languages.base.results import Cause, NoResult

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


@dataclass(frozen=True)
class Target:
    name: str
    listfile: str
    sources: tuple[str, ...]
    artifacts: tuple[str, ...]
    """The absolute paths of the built files. Other paths are from the repository's root."""
    needs: frozenset[str]


@dataclass(frozen=True)
class RegisteredTest:
    name: str
    listfile: str
    """The CMake file that adds the test; empty if discovered, as by `gtest_discover_tests`."""
    command: tuple[str, ...]
    """The test's command line; empty if its program does not exist."""


class _Path(BaseModel):
    path: str


class _Dependency(BaseModel):
    id: str


class _Folders(BaseModel):
    source: str


class _Target(BaseModel):
    name: str
    paths: _Folders
    sources: list[_Path] = []
    artifacts: list[_Path] = []
    dependencies: list[_Dependency] = []


class _Node(BaseModel):
    file: int
    parent: int | None = None


class _Graph(BaseModel):
    files: list[str] = []
    nodes: list[_Node] = []


class _Test(BaseModel):
    name: str
    command: list[str] = []
    backtrace: int | None = None


class _Listing(BaseModel):
    backtraceGraph: _Graph
    tests: list[_Test]


def read_targets(data: bytes, root: str) -> list[Target]:
    """Parse the targets. `data` is the source folder, the build folder and the file API's list."""
    source, _, rest = data.partition(b"\n")
    build, _, replies = rest.partition(b"\n")
    try:
        targets = TypeAdapter(list[_Target]).validate_json(replies or b"[]")
    except ValidationError as error:
        raise NoResult(f"CMake's list of targets cannot be read: {_first_error(error)}.") from None

    def ours(*path: str) -> str:
        return posixpath.relpath(posixpath.join(root, source.decode(errors="replace"), *path), root)

    return [
        Target(
            each.name,
            ours(each.paths.source, "CMakeLists.txt"),
            tuple(ours(file.path) for file in each.sources),
            tuple(posixpath.join(build.decode(errors="replace"), a.path) for a in each.artifacts),
            frozenset(dependency.id.partition("::")[0] for dependency in each.dependencies),
        )
        for each in targets
    ]


def read_listing(data: bytes, root: str) -> list[RegisteredTest]:
    """Parse the output of `ctest --show-only=json-v1`. Raises NoResult."""
    start = re.search(rb"(?m)^\{", data)
    try:
        listing = _Listing.model_validate_json(data[start.start() if start else 0 :])
    except ValidationError as error:
        raise NoResult(f"CTest's list of tests cannot be read: {_first_error(error)}.") from None
    return [
        RegisteredTest(
            test.name, _listfile(listing.backtraceGraph, test, root), tuple(test.command)
        )
        for test in listing.tests
    ]


def with_failure_reasons(cases: Sequence[Case], output: str) -> list[Case]:
    """Add each failure's reason from CTest's summary, which alone shows a timeout or a crash."""
    summary = output.rpartition("The following tests FAILED:")[2]
    endings = dict(re.findall(r"(?m)^\t *\d+ - (.{1,1000}) \(([\w ]+)\)", summary))
    return [replace(case, message=endings.get(case.name, case.message)) for case in cases]


def with_dependents(names: Collection[str], targets: Sequence[Target]) -> list[Target]:
    found = set(names)
    while more := {target.name for target in targets if target.needs & found} - found:
        found |= more
    return [target for target in targets if target.name in found]


def _listfile(graph: _Graph, test: _Test, root: str) -> str:
    """Return the file of the outermost caller, since `add_test` is often inside a function."""
    outermost = [*_callers(graph, test.backtrace)][-1:]
    files = [graph.files[node.file] for node in outermost if 0 <= node.file < len(graph.files)]
    return files[0].removeprefix(f"{root}/") if files and files[0].startswith(f"{root}/") else ""


def _callers(graph: _Graph, index: int | None) -> Iterator[_Node]:
    limit = len(graph.nodes)
    while index is not None and 0 <= index < limit:
        yield graph.nodes[index]
        limit = index
        index = graph.nodes[index].parent


def _first_error(error: ValidationError) -> str:
    return error.errors()[0]["msg"]


def read_failures(output: str) -> Iterator[BuildFailure]:
    """Yield the failures in Make's output, which must be grouped by job (`-Otarget`).

    Make names the failed target after that job's output.
    """
    lines: list[str] = []
    seen = set()
    for line in (line[:_LONGEST_LINE] for line in output.split("\n")):
        if failed := _TARGET_FAILED.match(line):
            failure = classify_failure(failed[1], [*lines, line])
            # Each parent Make process reports the same failure again.
            if failure.target not in seen or failure.file:
                yield failure
            seen.add(failure.target)
            lines = []
        else:
            lines.append(line)


def classify_failure(target: str, lines: list[str]) -> BuildFailure:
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
