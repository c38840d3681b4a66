"""Reading the recorder's events. Code under test can write to that file too."""

import re
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, ValidationError

from bot.languages.base.results import (
    Cause,
    LoadError,
    NoResult,
    ReportedStatus,
    Result,
    Results,
    outside_tests,
)

_MISSING_NAME = re.compile(
    r"(?m)^(NameError: uninitialized constant|LoadError: cannot load such file"
    # A name that is missing from a test class, or from `main` or `nil`, is a slip in the test.
    r"|(NoMethod|Name)Error: undefined method \S+ for (?!main|nil|an instance of RSpec)"
    r"(?!(class |#<Class:)?\S*(RSpec::ExampleGroups|Test|#<Class:0x)))"
)
_SYNTAX = re.compile(r"(?m)^SyntaxError: (?:(?:\./)?([^:\n]+):\d)?")


class _Event(BaseModel):
    event: Literal["loaded", "started", "finished", "stalled", "unloadable", "error"]
    id: str = ""
    file: str = ""
    status: ReportedStatus = "failed"
    message: str = ""


def read_report(data: bytes, folder: str, clean: Callable[[str], str]) -> Results:
    """Parse a report into results. `clean` makes a text fit to show. Raises NoResult."""
    try:
        events = [_Event.model_validate_json(line) for line in data.splitlines()]
    except ValidationError:
        raise NoResult("the report is cut short or malformed.") from None
    tests: list[Result] = []
    running: dict[str, _Event] = {}
    for event in events:
        if event.event == "started":
            running[event.id] = event
        elif event.event == "finished":
            running.pop(event.id, None)
            tests.append(_result(event, event.message, clean))
    stalled = next((each.message for each in events if each.event == "stalled"), "")
    fatal = [_result(e, stalled or "The test crashed the runner.", clean) for e in running.values()]
    errors = [
        _load_error(each, folder, clean, is_fatal=not tests)
        for each in events
        if each.event in ("unloadable", "error")
    ]
    return Results.of(tests + fatal, errors, fatal[0].id if fatal else None)


def _result(event: _Event, message: str, clean: Callable[[str], str]) -> Result:
    name = clean(event.id)
    return Result(name, event.status, clean(event.file), name, clean(message))


def _load_error(
    event: _Event, folder: str, clean: Callable[[str], str], *, is_fatal: bool
) -> LoadError:
    file, message = clean(event.file), clean(event.message)
    syntax = _SYNTAX.search(message)
    cause: Cause = "missing_name" if _MISSING_NAME.search(message) else "other"
    # A syntax error may be in what the file requires.
    culprit, cause = (syntax[1] or file, "syntax") if syntax else (file, cause)
    if file:
        return LoadError(file, f"{file}::", culprit, cause, message)
    error = outside_tests(folder, message.partition("\n")[0], message)
    return LoadError(error.id, folder, culprit or error.file, cause, message) if is_fatal else error
