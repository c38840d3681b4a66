"""Parsing the report of guest/recorder.py. It is untrusted: the code under test can write it."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from bot.languages.base.results import (
    REPORT_BYTES,
    Cause,
    LoadError,
    NoResult,
    ReportedStatus,
    Result,
    Results,
)
from bot.languages.base.runner import LONGEST_MESSAGE
from bot.redaction import Redactor
from bot.text import clip, printable


class _Begin(BaseModel):
    event: Literal["begin"]


class _Unloadable(BaseModel):
    event: Literal["load_error"]
    id: str
    hides: str
    file: str
    cause: Cause
    message: str


class _Skipped(BaseModel):
    """A skip of a whole file or folder."""

    event: Literal["skipped"]
    id: str
    file: str
    message: str


class _Start(BaseModel):
    event: Literal["start"]
    id: str
    file: str
    case: str
    code: str


class _Hung(BaseModel):
    event: Literal["hung"]
    seconds: float


class _Finish(BaseModel):
    event: Literal["finish"]
    status: ReportedStatus
    message: str


class _End(BaseModel):
    event: Literal["end"]
    unrun: int
    gave_up: bool = False


_Line = _Begin | _Unloadable | _Skipped | _Start | _Hung | _Finish | _End
_LINE: TypeAdapter[_Line] = TypeAdapter(Annotated[_Line, Field(discriminator="event")])


def read_report(
    data: bytes, redact: Redactor, *, timed_out: bool = False, runner: str = "pytest"
) -> Results:
    """Parse a report. Raise NoResult unless it is complete, or ends in the middle of a test."""
    if len(data) > REPORT_BYTES:
        raise NoResult(f"the report is larger than {REPORT_BYTES // 1_000_000} MB.")
    *lines, rest = data.split(b"\n")
    reader = _Reader(redact, runner)
    for number, line in enumerate(lines, 1):
        try:
            in_order = reader.take(_LINE.validate_json(line))
        except ValidationError:
            in_order = False
        if not in_order:
            raise NoResult(
                f"line {number:,} of the report is not what {runner} would have written."
            )
    if timed_out:
        raise NoResult(reader.explain_timeout())
    if rest or not lines or (reader.in_session and not reader.running):
        raise NoResult(f"the report is cut short, so {runner} did not finish.")
    reader.fail_unfinished_test()
    return Results.of(reader.tests, reader.errors, reader.died_in)


@dataclass
class _Reader:
    """A report's parser. A script may call the runner repeatedly, giving several sessions."""

    redact: Redactor
    runner: str
    tests: list[Result] = field(default_factory=list)
    errors: list[LoadError] = field(default_factory=list)
    in_session: bool = False
    running: _Start | None = None
    hung: dict[str, float] = field(default_factory=dict)
    died_in: str | None = None

    def take(self, line: _Line) -> bool:
        """Process one line. Return False if it cannot follow the lines before it."""
        match line:
            case _Begin() if self.running or not self.in_session:
                self.fail_unfinished_test()
                self.in_session = True
            case _ if not self.in_session:
                return False
            case _Hung():
                if self.running:
                    self.hung[self.running.id] = line.seconds
            case _End():
                self._end(line)
            case _Finish() if self.running:
                self._finish(self.running, line.status, line.message)
            case _Start() if not self.running:
                self.running = line
            case _Skipped() if not self.running:
                message = self._text(line.message)
                self.tests.append(Result(line.id, "skipped", line.file, line.id, message))
            case _Unloadable() if not self.running:
                message = self._text(line.message)
                self.errors.append(LoadError(line.id, line.hides, line.file, line.cause, message))
            case _:
                return False
        return True

    def fail_unfinished_test(self) -> None:
        """Record a failure for the test that started and never finished, if any."""
        if test := self.running:
            self.died_in = test.id
            self._finish(
                test, "failed", f"{self.runner} crashed or was made to exit during this test"
            )

    def explain_timeout(self) -> str:
        where = f" during {self.running.id}" if self.running else ""
        hung = f" These had hung: {', '.join(list(self.hung)[:5])}." if self.hung else ""
        return f"the suite ran out of time{clip(where, 500)}.{clip(hung, 1_000)}"

    def _finish(self, test: _Start, status: ReportedStatus, message: str) -> None:
        if test.id in self.hung:
            status = "failed"
            if not message.startswith("Failed: timed out"):  # which also says where it was
                message = f"timed out after {self.hung[test.id]:g} s"
        result = Result(test.id, status, test.file, test.case, self._text(message), test.code)
        self.tests.append(result)
        self.running = None

    def _end(self, line: _End) -> None:
        self.in_session = False
        if self.running:
            self.fail_unfinished_test()
        elif line.gave_up:
            raise NoResult(f"{self.runner} stopped before it ran any test.")
        elif line.unrun:
            raise NoResult(f"{self.runner} stopped with {line.unrun:,} of its tests not run.")

    def _text(self, message: str) -> str:
        return clip(self.redact(printable(message)), LONGEST_MESSAGE) if message else ""
