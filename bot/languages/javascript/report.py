"""Parsing and validating the reporters' events. Code under test can write to that file too."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from bot.languages.base.results import (
    Cause,
    LoadError,
    NoResult,
    ReportedStatus,
    Result,
    Results,
    outside_tests,
    with_exit_code,
)
from bot.languages.base.runner import LONGEST_MESSAGE
from bot.redaction import Redactor
from bot.text import clip, printable

_LONGEST = 20_000
"""The limit on a message's length, above anything that our reporters write."""
_MISSING_NAME = re.compile(
    r"does not provide an export named|(Named export|Export named) '.*' not found"
    r"|Cannot find (module|package)"
    r"|Failed to (load url|resolve import)|ERR_PACKAGE_PATH_NOT_EXPORTED|Missing \S+ specifier"
    r"|is not a (function|constructor)|\bTS(2305|2307|2339|2551|2614|2724)\b"
)
_SYNTAX = re.compile(
    r"SyntaxError(?!.*JSON)|Transform failed|Parse failure|Failed to parse source|PARSE_ERROR"
    r"|RollupError|\bTS1\d{3}\b|(?m:^error: (Unexpected|Expected .* but found) )"
)
_FOREIGN_FRAME = re.compile(r"(?m)^ +at .*(node_modules/|node:|/\.reprobot/|<anonymous>\)).*\n?")
_QUOTED_CODE = re.compile(r"(?m)^[ >]*\d+ \|.*")


class _Test(BaseModel):
    event: Literal["started", "finished"]
    id: str
    case: str
    file: str
    status: ReportedStatus = "failed"
    message: str = Field("", max_length=_LONGEST)


class _Unloadable(BaseModel):
    event: Literal["unloadable"]
    file: str
    message: str = Field(max_length=_LONGEST)


class _Hook(BaseModel):
    event: Literal["hook"]
    id: str
    file: str
    message: str = Field(max_length=_LONGEST)


class _Unhandled(BaseModel):
    event: Literal["unhandled"]
    message: str = Field(max_length=_LONGEST)


class _Stalled(BaseModel):
    event: Literal["stalled"]
    running: list[str]


class _Ended(BaseModel):
    event: Literal["ended"]


_Event = _Test | _Unloadable | _Hook | _Unhandled | _Stalled | _Ended


def read_report(
    data: bytes,
    root: str,
    redact: Redactor,
    *,
    seconds: float,
    folder: str = "",
    exit_code: int = 0,
    output: str = "",
) -> Results:
    """Parse a report into results. Raises NoResult.

    `root` is the clone's path, and `seconds` the timeout for one test.
    """
    events = _events(data, redact)
    tests = [event for event in events if isinstance(event, _Test)]
    finished = [test for test in tests if test.event == "finished"]
    has_ended = any(isinstance(event, _Ended) for event in events)
    fatal = [] if has_ended else [_fatal_test(events, tests, seconds)]
    results = Results.of(
        (
            Result(t.id, t.status, t.file, t.case, _clean_message(t.message, root))
            for t in finished + fatal
        ),
        _errors(events, root, folder),
        fatal[0].id if fatal else None,
    )
    # The watchdog ends a runner that lingers after its tests, so that exit code is ours.
    was_stopped = any(isinstance(event, _Stalled) for event in events)
    return results if was_stopped else with_exit_code(results, exit_code, folder, output)


def _events(data: bytes, redact: Redactor) -> list[_Event]:
    def cleaned(fields: dict[str, object]) -> dict[str, object]:
        return {k: redact(printable(v)) if isinstance(v, str) else v for k, v in fields.items()}

    adapter: TypeAdapter[_Event] = TypeAdapter(Annotated[_Event, Field(discriminator="event")])
    events = []
    for number, line in enumerate(data.splitlines(), 1):
        try:
            events.append(adapter.validate_python(json.loads(line, object_hook=cleaned)))
        except (ValueError, RecursionError):
            raise NoResult(f"line {number} of the report is cut short or malformed.") from None
    return events


def _fatal_test(events: list[_Event], tests: list[_Test], seconds: float) -> _Test:
    """Return the test that hung or crashed the runner. Raises NoResult if it is unknown."""
    stalled = next((event.running for event in events if isinstance(event, _Stalled)), None)
    if tests and tests[-1].event == "started":
        why = f"was stopped after {seconds:g} seconds" if stalled else "crashed the runner"
        return tests[-1].model_copy(update={"status": "failed", "message": f"The test {why}."})
    if stalled:
        where = clip(", ".join(stalled), LONGEST_MESSAGE)
        raise NoResult(f"a test hangs in {where}: nothing happened for {seconds:g} seconds.")
    raise NoResult("the runner stopped before the end of its tests.")


def _errors(events: list[_Event], root: str, folder: str) -> Iterator[LoadError]:
    for event in events:
        if isinstance(event, _Unloadable):
            yield _load_error(event, root)
        elif isinstance(event, _Hook):
            message = _clean_message(event.message, root)
            yield LoadError(f"{event.id}::(outside its tests)", (), event.file, "other", message)
        elif isinstance(event, _Unhandled):
            # Identified by its message, since a new test may trigger one that base already has.
            message = _clean_message(event.message, root)
            words = re.sub(r"\d+", "N", message.partition("\n")[0])[:100]
            yield outside_tests(folder, f"unhandled {words}", message)


def _load_error(event: _Unloadable, root: str) -> LoadError:
    file, cause = event.file, _cause(event.message)
    # A syntax error may be in what the file imports.
    named = re.findall(rf"{re.escape(root)}/([^\s:()'\"]+)", event.message)
    ours = (path for path in named if cause == "syntax" and "node_modules/" not in path)
    message = _clean_message(event.message, root)
    return LoadError(file, f"{file}::", next(ours, file), cause, message)


def _cause(message: str) -> Cause:
    # A missing export of an ES module is a SyntaxError too.
    message = _QUOTED_CODE.sub("", message)
    if _MISSING_NAME.search(message):
        return "missing_name"
    return "syntax" if _SYNTAX.search(message) else "other"


def _clean_message(message: str, root: str) -> str:
    message = _FOREIGN_FRAME.sub("", message).replace(f"file://{root}/", "")
    return clip(message.replace(f"{root}/", "").strip(), LONGEST_MESSAGE)
