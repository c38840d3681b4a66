"""Turning Bun's JUnit XML and console output into the events that the reporters write.

Only the newest versions put a failure's message, or an error outside a test, in the XML.
"""

import html
import json
import re
from collections.abc import Iterator

from bot.languages.base.paths import join
from bot.languages.base.reports.junit import Case, read_cases
from bot.languages.base.results import unique_ids
from bot.text import clip

_LONGEST = 8_000
_FILE = re.compile(r"(?m)^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$")
_UNHANDLED = re.compile(r"(?ms)^# Unhandled error between tests\n-+\n(.*?)^-{20,}$")
_OUTCOME = re.compile(r"(?m)^\((?:pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?$")
_QUOTED_CODE = re.compile(r"(?m)^ *(\d+ \|.*|\^)\n")
_NOT_A_TEST = ("(unhandled error)", "(unnamed)")


def as_report(xml: bytes, output: str, folder: str) -> bytes:
    """Return the report of a run in `folder`. Raises NoResult."""
    events = [*_events(read_cases(xml) if xml else [], output, folder), {"event": "ended"}]
    return "\n".join(map(json.dumps, events)).encode()


def _events(cases: list[Case], output: str, folder: str) -> Iterator[dict[str, str]]:
    _, *parts = _FILE.split(_QUOTED_CODE.sub("", output))
    printed: dict[str, str] = {}
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        printed[name] = printed.get(name, "") + text
    messages = {name: _messages(text) for name, text in printed.items()}
    names = [f"{join(folder, case.file)}::{_title(case)}" for case in cases]
    for case, name, unique in zip(cases, names, unique_ids(names), strict=True):
        text = case.message or messages.get(case.file, {}).get(_title(case), "")
        message = clip(text, _LONGEST) if case.status == "failed" else ""
        about = {"id": unique, "file": join(folder, case.file), "message": message}
        if case.name not in _NOT_A_TEST:
            yield about | {"event": "finished", "case": name, "status": case.status}
        elif case.name == "(unnamed)" and case.status == "failed":
            yield about | {"event": "hook", "id": name.removesuffix(f" > {case.name}")}
    loaded = {case.file for case in cases if case.name not in _NOT_A_TEST}
    for name, text in printed.items():
        if error := _UNHANDLED.search(text):
            file, event = join(folder, name), "hook" if name in loaded else "unloadable"
            yield {"event": event, "id": file, "file": file, "message": clip(error[1], _LONGEST)}


def _title(case: Case) -> str:
    """Join the names of a test's groups, which Bun lists innermost first, and its own."""
    groups = html.unescape(case.classname).split(" > ") if case.classname else []
    return " > ".join([*reversed(groups), case.name])


def _messages(text: str) -> dict[str, str]:
    """Map the title of each test in a file's output to what was printed before its outcome."""
    parts = _OUTCOME.split(_UNHANDLED.sub("", text))
    pairs = [*zip(parts[1::2], parts[::2], strict=False)]
    # The first of each, since the summary at the end lists the failures again.
    return {title: before.strip() for title, before in reversed(pairs) if before.strip()}
