"""Reading the Test Anything Protocol: one stream, several in a row, or what `prove -v` prints."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from bot.languages.base.reports.junit import Case
from bot.languages.base.results import NoResult, ReportedStatus

_LONGEST_LINE = 2_000
_MOST_NOTES = 200
_MOST_POINTS = 500_000
_MAX_DEPTH = 20
_PLAN = re.compile(r"1\.\.(\d{1,9})\s*(#.*)?")
_POINT = re.compile(r"(not )?ok(?: +(\d{1,9}))?(?: +(?:- )?(.*))?")
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(skip|todo\b|time=)", re.I)
_FILE = re.compile(r"(?:\[[\d:]+\] )?(\S+) \.{2,}( skipped: .*)?")
_FILE_ENDED = re.compile(r"ok( +\d+ m?s\b.*)?|(Failed \d+/\d+|All \d+) subtests.*")


def read_tap(text: str) -> list[Case]:
    """Parse TAP into test cases. A subtest is named `parent::child`. Raises NoResult."""
    reader = _Reader()
    for line in text.split("\n"):
        reader.read(line[:_LONGEST_LINE].rstrip())
    reader.close()
    if not reader.has_plan:
        raise NoResult("the output has no TAP plan, such as `1..3`.")
    return [
        Case("", "", point.name, file, point.status, "\n".join(point.notes or notes))
        for file, points, notes in reader.streams
        for point in points
    ]


@dataclass(frozen=True)
class _Point:
    name: str
    status: ReportedStatus
    notes: list[str] = field(default_factory=list)


@dataclass
class _Stream:
    plan: int | None = None
    numbers: list[int] = field(default_factory=list)
    points: list[_Point] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return self.plan == len(self.numbers)

    def check(self, where: str) -> None:
        last = f" The last to finish was `{self.points[-1].name}`." if self.points else ""
        if self.plan is None:
            raise NoResult(f"{where} has no TAP plan, so it may have stopped early.{last}")
        if not self.is_complete:
            ran = len(self.numbers)
            raise NoResult(f"{where} planned {self.plan} tests and reported {ran}.{last}")
        if sorted(self.numbers) != list(range(1, self.plan + 1)):
            raise NoResult(f"{where} repeats or leaves out a test's number.")


class _Reader:
    def __init__(self) -> None:
        self.streams: list[tuple[str, list[_Point], list[str]]] = []
        self.has_plan = False
        self._file = ""
        self._levels: defaultdict[int, _Stream] = defaultdict(_Stream)
        self._notes: list[str] = []
        """All of the stream's diagnostics, since `prove` prints them out of step with tests."""
        self._last: _Point | None = None
        self._yaml: int | None = None
        self._count = 0

    def read(self, line: str) -> None:
        text = line.lstrip(" ")
        indent = len(line) - len(text)
        if not text or self._reads_yaml(text, indent):
            return
        depth, is_off_grid = divmod(indent, 4)
        if is_off_grid or depth > _MAX_DEPTH or text.startswith("#"):
            self._note(text.removeprefix("# "))
        elif text.lower().startswith("bail out!"):
            raise NoResult(f"the tests bailed out: {text}")
        elif plan := _PLAN.fullmatch(text):
            self._plan(depth, int(plan[1]))
        elif self._file and self._levels[0].is_complete and _FILE_ENDED.fullmatch(line):
            self.close()
            self._file = ""
        elif point := _POINT.fullmatch(text):
            self._point(depth, point)
        elif file := _FILE.fullmatch(line):
            self._start_file("" if file[2] else file[1])

    def close(self) -> None:
        top = self._levels[0]
        if self._file or any(each != _Stream() for each in self._levels.values()):
            top.check(self._file or "the output")
            self.streams.append((self._file, top.points, self._notes))
        self._levels.clear()
        self._notes, self._last = [], None

    def _start_file(self, name: str) -> None:
        """Start a file's stream. `prove` buffers output, so diagnostics may precede the name."""
        early = [] if self._file else self._notes
        self.close()
        self._file, self._notes = name, early

    def _reads_yaml(self, text: str, indent: int) -> bool:
        """Consume the line if it is in a failure's YAML block, which may quote anything."""
        if self._yaml is None or indent < self._yaml:
            self._yaml = indent if text == "---" and indent else None
        elif text == "..." and indent == self._yaml:
            self._yaml = None
            return True
        elif not text.startswith("duration_ms:"):
            self._note(text)
        return self._yaml is not None

    def _note(self, text: str) -> None:
        for notes in (self._notes, *([self._last.notes] if self._last else [])):
            if len(notes) < _MOST_NOTES and not text.startswith("Subtest"):
                notes.append(text)

    def _plan(self, depth: int, count: int) -> None:
        if not depth and self._levels[0].plan is not None:
            self.close()
        self._levels[depth].plan = count
        self.has_plan = True
        self._last = None

    def _point(self, depth: int, match: re.Match[str]) -> None:
        self._count += 1
        if self._count > _MOST_POINTS:
            raise NoResult(f"the output has more than {_MOST_POINTS:,} tests.")
        inner = self._levels.pop(depth + 1, None)
        if not depth and self._levels[0].is_complete:
            self.close()
        stream = self._levels[depth]
        stream.numbers.append(int(match[2] or len(stream.numbers) + 1))
        point = self._last = _parsed(match, stream.numbers[-1])
        if inner and point.status == "passed":
            inner.check(f"`{point.name}`")
        for child in inner.points if inner else ():
            status = "skipped" if point.status == "skipped" else child.status
            stream.points.append(replace(child, name=f"{point.name}::{child.name}", status=status))
        stream.points.append(point)


def _parsed(match: re.Match[str], number: int) -> _Point:
    name = match[3] or ""
    status: ReportedStatus = "failed" if match[1] else "passed"
    if directive := _DIRECTIVE.search(name):
        name = name[: directive.start()]
        status = status if directive[1].lower() == "time=" else "skipped"
    return _Point(re.sub(r"\\([#\\])", r"\1", name.strip()) or f"test {number}", status)
