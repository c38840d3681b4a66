"""Parsing what Meson and Ninja report. Pure."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel, TypeAdapter, ValidationError

from bot.languages.base.reports.junit import Case
from bot.languages.base.reports.tap import read_tap
from bot.languages.base.results import NoResult, ReportedStatus, unique_ids
from bot.languages.cpp.report import BuildFailure, classify_failure

_STATUS: dict[str, ReportedStatus] = {
    "OK": "passed",
    "SKIP": "skipped",
    "IGNORED": "skipped",
    "EXPECTEDFAIL": "skipped",
}
_FAILED_STEP = re.compile(
    r"(?ms)^FAILED: (?:\[code=\d+\] )?(\S+)[^\n]*\n[^\n]*\n(.*?)^(?=\[\d+/|ninja: )"
)


class _Sources(BaseModel):
    sources: list[str] = []


class Target(BaseModel):
    id: str
    type: str
    defined_in: str
    filename: list[str]
    target_sources: list[_Sources] = []

    @property
    def sources(self) -> list[str]:
        return [path for each in self.target_sources for path in each.sources]


class _Listed(BaseModel):
    name: str
    cmd: list[str]
    depends: list[str] = []
    protocol: str = ""


class _Logged(BaseModel):
    name: str
    command: list[str] | None
    result: str
    stdout: str = ""
    stderr: str = ""


@dataclass(frozen=True)
class MesonTest:
    id: str
    name: str
    files: tuple[str, ...]
    """The test files that it is built from or is passed, or else a `meson.build`."""
    command: tuple[str, ...]
    needs: frozenset[str]
    """The built files that it runs or depends on."""
    prints_tap: bool


def read_targets(data: bytes) -> list[Target]:
    try:
        return TypeAdapter(list[Target]).validate_json(data)
    except ValidationError:
        raise NoResult("Meson's list of targets cannot be read.") from None


def read_tests(
    data: bytes, targets: Sequence[Target], root: str, rank: Callable[[str], int], top: str
) -> list[MesonTest]:
    """Parse the list of tests. `rank` is 0 for a file of tests, 1 for other test code, else 2."""
    try:
        listed = TypeAdapter(list[_Listed]).validate_json(data)
    except ValidationError:
        raise NoResult("Meson's list of tests cannot be read.") from None

    def files_of(test: _Listed) -> tuple[str, ...]:
        run = [each for each in targets if {*each.filename} & {*test.cmd}]
        named = (word for word in test.cmd if not any(word in each.filename for each in run))
        paths = [*(path for each in run for path in each.sources), *named]
        inside = [posixpath.relpath(p, root) for p in paths if p.startswith(f"{root}/")]
        own = sorted((path for path in inside if rank(path) < 2), key=rank)
        return tuple(own or [posixpath.relpath(run[0].defined_in, root) if run else top])

    files = [*map(files_of, listed)]
    ids = unique_ids(f"{own[0]}::{test.name}" for own, test in zip(files, listed, strict=True))
    built = {each.id: each.filename for each in targets}
    return [
        MesonTest(
            each,
            test.name,
            own,
            tuple(test.cmd),
            frozenset(path for target in test.depends for path in built.get(target, ())),
            prints_tap=test.protocol == "tap",
        )
        for each, own, test in zip(ids, files, listed, strict=True)
    ]


def read_log(data: bytes, tests: Sequence[MesonTest]) -> Iterator[tuple[MesonTest, Case]]:
    """Yield each test's outcome under its id, and those of the cases in its TAP."""
    try:
        logged = [_Logged.model_validate_json(line) for line in data.splitlines()]
    except ValidationError:
        raise NoResult("Meson's log of tests is cut short or malformed.") from None
    waiting = list(tests)
    for entry in logged:
        # The log puts the project and suite before a name, in ways that differ by version.
        named = [t for t in waiting if f" {entry.name}".endswith((f" {t.name}", f":{t.name}"))]
        if not named:
            continue
        ran = {*(entry.command or ())}
        test = max(named, key=lambda t: (len(ran.intersection(t.command)), len(t.name)))
        waiting.remove(test)
        status = _STATUS.get(entry.result, "failed")
        said = "" if status == "passed" else f"{entry.stdout}{entry.stderr}\n{entry.result}"
        yield test, Case("", "", test.id, "", status, said)
        with suppress(NoResult):  # Meson has failed a test whose TAP is incomplete
            cases = read_tap(entry.stdout) if test.prints_tap else []
            for name, case in zip(unique_ids(c.name for c in cases), cases, strict=True):
                yield test, Case("", "", f"{test.id}::{name}", "", case.status, case.message)


def read_failures(output: str) -> Iterator[BuildFailure]:
    """Yield Ninja's failed steps. Their targets and files are from the build folder."""
    for made, said in _FAILED_STEP.findall(output):
        yield classify_failure(made.partition(".p/")[0], said.split("\n"))
