"""The demo's repository, what people post in it, and the replies that stand in for a model's."""

import re
from pathlib import Path
from typing import Any

from standins.claude import Step, call
from standins.claude.script import Responder

NAME = "acme/stopwatch"
SOURCE = "src/stopwatch/__init__.py"
TESTS = "tests/test_format.py"

TITLE = 'format_duration(119.7) returns "1m 60s"'
BODY = """\
Our build page sometimes shows times such as `1m 60s` and `59m 60s`.

```python
>>> format_duration(119.7)
'1m 60s'
```

I expected `2m`.
"""

REVIEW = "`round` goes to the even number, so 2.5 gives `2s`. Please round halves up."

REPORT_TITLE = "A timer that has just started crashes the page"
REPORT = "Our clocks differ a little, so we pass `-0.2`. To the nearest second that is `0s`."
CONTRIBUTION = "Show days"

_PLAN = [
    "Reproduce the overflow with durations just under a minute and an hour",
    "Round to whole seconds before splitting into units",
]
_NEW_TEST = """\
def test_rounding_carries_into_larger_units():
    assert format_duration(119.7) == "2m"
    assert format_duration(3599.6) == "1h"


"""
_SPLIT = """\
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(int(minutes), 60)
    parts = [(hours, "h"), (minutes, "m"), (round(seconds), "s")]
"""
_ROUND_THEN_SPLIT = """\
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "m"), (seconds, "s")]
"""


def files() -> dict[str, bytes]:
    root = Path(__file__).parent / "repository"
    paths = (p for p in root.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(paths)}


def fix_script() -> list[Step]:
    """Return the fix's replies. Model-written in advance, they show the harness, not skill."""
    anchor = "def test_fractions_are_rounded"
    return [
        call("read", path=SOURCE)
        + call("read", path=TESTS)
        + call(
            "bash", command="python -c 'import stopwatch as s; print(s.format_duration(119.7))'"
        ),
        call("plan", steps=_PLAN),
        call("edit", path=TESTS, old=anchor, new=_NEW_TEST + anchor)
        + call("reproduce", files=[TESTS]),
        call("plan", steps=_PLAN, done=1)
        + call("edit", path=SOURCE, old=_SPLIT, new=_ROUND_THEN_SPLIT)
        + call("bash", command="python -m pytest -q --color=yes && git diff --color src"),
        call("plan", steps=_PLAN, done=2)
        + call(
            "submit",
            title="Carry rounded seconds into minutes and hours",
            summary="`format_duration` split a duration into units and only then rounded the "
            "seconds, so 59.7 became `60s` with nothing to carry it. It now rounds first.",
        ),
        call("report", findings=[]),
    ]


def revision_script() -> list[Step | Responder]:
    anchor = "def test_fractions_are_rounded"
    test = 'def test_halves_round_up():\n    assert format_duration(2.5) == "3s"\n\n\n'
    reply = "You are right. Halves now round up, and `test_halves_round_up` checks that."
    return [
        call("plan", steps=["Show that 2.5 seconds is rounded down", "Round halves up"])
        + call("edit", path=TESTS, old=anchor, new=test + anchor)
        + call("reproduce", files=[TESTS]),
        lambda request: (
            call("edit", path=SOURCE, old="round(seconds)", new="int(seconds + 0.5)")
            + call(
                "submit",
                title="Round half a second up",
                summary="`format_duration` split a duration into units and only then rounded the "
                "seconds, so 59.7 became `60s`. It now rounds first, with halves going up.",
                replies=dict.fromkeys(thread_ids(request), reply),
            )
        ),
        call("report", findings=[]),
    ]


def triage_script() -> list[Step]:
    anchor = "def test_fractions_are_rounded"
    test = 'def test_just_below_zero():\n    assert format_duration(-0.2) == "0s"\n\n\n'
    return [
        call("plan", steps=["Show that -0.2 seconds is refused"])
        + call("edit", path=TESTS, old=anchor, new=test + anchor)
        + call("reproduce", files=[TESTS]),
        call(
            "submit",
            title="A duration just below zero is refused",
            summary="`format_duration` checks the sign before it rounds, so -0.2 is refused.",
        ),
    ]


def contribution() -> dict[str, bytes]:
    """Return the files that a contributor's pull request changes."""
    source, tests = files()[SOURCE].decode(), files()[TESTS].decode()
    with_days = '    days, hours = divmod(hours, 24)\n    parts = [(days, "d"), '
    test = '\n\ndef test_days():\n    assert format_duration(90_000) == "1d 1h"\n'
    return {
        SOURCE: source.replace("    parts = [", with_days).encode(),
        TESTS: (tests + test).encode(),
    }


def thread_ids(request: dict[str, Any]) -> list[str]:
    """Return the ids of the review threads that a revision's first message lists for replies."""
    return re.findall(r"^## Thread `(.+)`$", request["messages"][0]["content"][0]["text"], re.M)


def first_added_line(patch: str) -> int:
    """Return the number of the first added line in a file's diff, to put a review comment on."""
    header = re.search(r"^@@ \S+ \+(\d+).*\n((?:[ -].*\n)*)", patch, re.MULTILINE)
    return int(header[1]) + len(re.findall(r"^ ", header[2], re.MULTILINE)) if header else 1
