"""What the harness ran: a line for each command, with repeats counted on it."""

import re
from collections import Counter
from collections.abc import Sequence

from bot.domain.events import CommandRan, CommandRole, Event
from bot.report.cleaning import Redact, cleaned
from bot.report.figures import count, duration
from bot.report.github.log.story import Line, brief, ending_of, last_lines
from bot.report.markdown import phrase

_CHAPTERS: dict[CommandRole, str] = {
    "set-up": "Set-up",
    "build": "Builds",
    "test": "Tests",
    "check": "Checks",
}
_COMMAND_LIMIT = 56
_PLACE = re.compile(r" at .+?:\d+")
"""A mutant's place. Without it, mutants share a line."""


def harness_summary(events: Sequence[Event]) -> str:
    ran = [each for each in events if isinstance(each, CommandRan) and each.by == "harness"]
    roles = Counter(each.role for each in ran)
    seconds = sum(each.seconds for each in ran if each.role == "set-up")
    failures = sum(each.went_wrong for each in ran)
    set_up = f"set-up {duration(seconds)}" + f" ({count(failures, 'command')} failed)" * bool(
        failures
    )
    parts = {
        set_up: roles["set-up"],
        count(roles["build"], "build"): roles["build"],
        count(roles["test"], "test run"): roles["test"],
        count(roles["check"], "check"): roles["check"],
    }
    return ", ".join(words for words, number in parts.items() if number)


def harness_lines(events: Sequence[Event], redact: Redact) -> list[Line]:
    """Return the lines by role. A command is not written again if the line above has it."""
    repeats: dict[tuple[CommandRole, str, str], list[tuple[int, CommandRan]]] = {}
    for place, ran in enumerate(events):
        if isinstance(ran, CommandRan) and ran.by == "harness":
            purpose, command = cleaned((ran.purpose, ran.command), redact)
            key = (ran.role, _PLACE.sub("", purpose), brief(command, _COMMAND_LIMIT))
            repeats.setdefault(key, []).append((place, ran))
    lines = []
    for role, chapter in _CHAPTERS.items():
        keys, above = [key for key in repeats if key[0] == role], ""
        if role == "check":  # a linter's two sides go together
            keys.sort(key=lambda key: key[1].partition(" ")[0])
        for key in keys:
            (_, purpose, command), runs = key, repeats[key]
            place, ran = next((each for each in runs if each[1].went_wrong), runs[0])
            name = "" if purpose == role else phrase(purpose, 120)
            shown = "" if name and command == above else command
            verb = ": ".join(filter(None, [name, shown]))
            below = last_lines(cleaned(ran.output, redact)) if ran.went_wrong else ""
            rest = f"→ {_endings([each for _, each in runs])}"
            lines.append(Line(str(place), verb, rest, below, "", ran.went_wrong, chapter))
            above = command
    return lines


def _endings(runs: Sequence[CommandRan]) -> str:
    counts = Counter(map(ending_of, runs)).items()
    return ", ".join(f"{end} \N{MULTIPLICATION SIGN}{n:,}" if n > 1 else end for end, n in counts)
