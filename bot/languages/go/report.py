"""Parsing the events of `go test -json`, and those that the shim adds, into results."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from bot.languages.base.paths import join
from bot.languages.base.results import Cause, LoadError, NoResult, ReportedStatus, Result, Results
from bot.languages.base.shim import ShimRecord, read_calls

_STATUS: Mapping[str, ReportedStatus] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_LONGEST_OUTPUT = 20_000
_UNBUILT = re.compile(r"FAIL\s+(\S+) \[(build|setup) failed\]")
_COMPILE_ERROR = re.compile(r"^(\S[^:\n]*\.go):\d+(?::\d+)?: (.*)", re.MULTILINE)
_MISSING_NAME = re.compile(r"undefined: |.* undefined \(type |unknown field ")
_MISSING_PACKAGE = re.compile(r"(?:provides package|providing package|^package) ([^\s;:]+)")
_SECONDARY_ERROR = re.compile(
    r"too many errors|.*(declared (and|but)|imported (as \w+ )?and) not used"
)
_SYNTAX = re.compile(r"syntax error|expected |missing ','|illegal |.* not terminated")
_STACK = re.compile(r"^goroutine \d+ .*?(?=\n\n|\Z)|^ *--- (FAIL|SKIP): [^\n]*\n", re.M | re.S)


class _Package(BaseModel):
    folder: str
    files: list[str]


class _Line(ShimRecord):
    folder: str = ""
    packages: dict[str, _Package] = Field(default_factory=dict)
    tests: dict[str, list[str]] = Field(default_factory=dict)
    code: int = 0
    # The rest are Go's own.
    Action: str = ""
    Package: str = ""
    Test: str = ""
    Output: str = ""
    ImportPath: str = ""
    FailedBuild: str = ""


@dataclass
class _Test:
    file: str
    name: str
    status: ReportedStatus | None = None
    is_paused: bool = False
    output: str = ""


@dataclass
class _Run:
    """The tests and output of one package's run."""

    files: Mapping[str, Sequence[str]]
    tests: list[_Test] = field(default_factory=list)
    latest: dict[str, _Test] = field(default_factory=dict)
    output: str = ""
    ending: _Line | None = None

    def follow(self, event: _Line) -> None:
        if event.Test and event.Action == "run":
            self._start(event.Test)
        if test := self.latest.get(event.Test):
            self._update(test, event)
        elif event.Action in _STATUS and not event.Test:
            self.ending = event
        else:
            self.output = (self.output + event.Output)[-_LONGEST_OUTPUT:]

    def _start(self, name: str) -> None:
        top = name.partition("/")[0]
        files = self.files.get(top) or [""]
        earlier = self.latest.get(top)
        if earlier and (name != top or not earlier.status):
            file = earlier.file
        else:  # a repeated name belongs to the next file's test
            file = files[-1] if earlier else files[0]
        self.latest[name] = _Test(file, name)
        self.tests.append(self.latest[name])

    def _update(self, test: _Test, event: _Line) -> None:
        if event.Action in _STATUS and test.status != "failed":
            test.status = _STATUS[event.Action]
        elif event.Action in ("pause", "cont"):
            test.is_paused = event.Action == "pause"
        elif len(test.output) < _LONGEST_OUTPUT:
            test.output += event.Output


def read_report(report: bytes, message: Callable[[str], str]) -> Results:
    """Parse the shim's report into results. Raises NoResult."""
    return sum((_Call(call, message).results() for call in read_calls(report, _Line)), Results())


class _Call:
    def __init__(self, lines: Sequence[_Line], message: Callable[[str], str]) -> None:
        self._message = message
        self._begin, self._code = lines[0], lines[-1].code
        self._files = {line.folder: line.tests for line in lines if line.kind == "tests"}
        self._deaths = {(e.folder, e.Test): e.Output for e in lines if e.kind == "died"}
        self._runs: dict[str, _Run] = {}
        self._compiler: defaultdict[str, list[str]] = defaultdict(list)
        self._heading = ""
        for line in lines:
            if line.kind == "event":
                self._follow(line)

    def results(self) -> Results:
        if self._code and not self._runs:
            raise NoResult(f"`go test` exited with {self._code} before it tested any package.")
        tests, errors = [], []
        for path, run in self._runs.items():
            if not run.ending:
                raise NoResult(f"the report is cut short in the package {path[:200]}.")
            own = list(self._tests(path, run))
            tests += own
            if run.ending.Action == "fail" and not any(t.status == "failed" for t in own):
                errors.append(self._load_error(path, run, run.ending.FailedBuild))
        return Results.of(tests, errors)

    def _follow(self, event: _Line) -> None:
        if event.Package:
            self._run(event.Package).follow(event)
        elif event.ImportPath:
            self._compiler[event.ImportPath].append(event.Output)
        # Before Go 1.24 the compiler's messages are plain text, and at times the verdict too.
        elif found := _UNBUILT.match(event.Output):
            self._run(found[1]).follow(_Line(kind="event", Action="fail"))
        else:
            if event.Output.startswith("# "):
                self._heading = event.Output[2:].split(" ")[0].strip().removesuffix("_test")
            self._compiler[self._heading].append(event.Output)

    def _run(self, path: str) -> _Run:
        if path not in self._runs:
            self._runs[path] = _Run(self._files.get(self._package(path).folder, {}))
        return self._runs[path]

    def _package(self, path: str) -> _Package:
        above = [each for each in self._begin.packages if f"{path}/".startswith(f"{each}/")]
        if not above:
            return _Package(folder=self._begin.folder, files=[])
        nearest = max(above, key=len)
        known, rest = self._begin.packages[nearest], path[len(nearest) + 1 :]
        return _Package(folder=join(known.folder, rest), files=[]) if rest else known

    def _tests(self, path: str, run: _Run) -> Iterator[Result]:
        folder = self._package(path).folder
        for test in run.tests:
            top = test.name.partition("/")[0]
            status, said = test.status, _shorten_stacks(test.output)
            if death := self._deaths.get((folder, top)):
                is_cut_off = not status and not test.is_paused and run.latest[test.name] is test
                if is_cut_off or test.name == top:
                    status, said = "failed", f"{death}\n{said}"
            if status == "failed" and not said.strip():
                said = _failed_subtest(test.name, run)
            if status:
                file = join(folder, test.file) or "."
                text = "" if status == "passed" else self._message(said)
                # The same test, if it has only moved to another file of its package.
                yield Result(f"{file}::{test.name}", status, file, f"{folder}::{test.name}", text)

    def _load_error(self, path: str, run: _Run, failed_build: str) -> LoadError:
        package = self._package(path)
        files = [join(package.folder, file) for file in package.files]
        hides = tuple(f"{file}::" for file in files)
        folder = package.folder or "."
        if package.folder in self._files:
            said = f"the package fails outside any test: {_shorten_stacks(run.output)}"
            return LoadError(folder, hides, folder, "other", self._message(said))
        own = self._compiler.get(failed_build or path)
        text = "".join(own or (line for each in self._compiler.values() for line in each))
        faults = [
            (join(self._begin.folder, file), said) for file, said in _COMPILE_ERROR.findall(text)
        ]
        file = faults[0][0] if faults else folder
        is_in_tests = all(file in files for file, _ in faults)
        cause = self._cause([said for _, said in faults], is_in_tests=is_in_tests)
        said = self._message(re.sub(r"(?m)^# .*\n", "", text) or run.output)
        return LoadError(file if file in files else folder, hides, file, cause, said)

    def _cause(self, faults: Sequence[str], *, is_in_tests: bool) -> Cause:
        if any(map(_SYNTAX.match, faults)):
            return "syntax"
        faults = [fault for fault in faults if not _SECONDARY_ERROR.match(fault)]
        is_missing = is_in_tests and faults and all(map(self._is_missing_name, faults))
        return "missing_name" if is_missing else "other"

    def _is_missing_name(self, fault: str) -> bool:
        """Check for an undefined name, or a missing package that would be the repository's own."""
        if package := _MISSING_PACKAGE.search(fault):
            above = (posixpath.dirname(package[1]) + "/").startswith
            return any(above(f"{path}/") for path in self._begin.packages)
        return bool(_MISSING_NAME.match(fault))


def _failed_subtest(name: str, run: _Run) -> str:
    """Return the first failed subtest's message, for a parent test that printed none itself."""
    failed = (t for t in run.tests if t.status == "failed" and t.name.startswith(f"{name}/"))
    return next((f"{t.name}: {said}" for t in failed if (said := _shorten_stacks(t.output))), "")


def _shorten_stacks(output: str) -> str:
    """Shorten the stack traces in a test's output to the project's own files and lines."""

    def places(found: re.Match[str]) -> str:
        lines = re.findall(r"^\t\S*?([^/\s]+\.go:\d+)", _own_frames(found[0]), re.MULTILINE)
        return "".join(f"at {line}\n" for line in lines[:5])

    return re.sub(r"(?m)^ {4}", "", _STACK.sub(places, output)).strip()


def _own_frames(stack: str) -> str:
    return re.sub(r"(?m)^(created by )?(testing\.|runtime\.|panic\().*\n\t.*", "", stack)
