"""Removing unwanted options from a test command. One flag can mean different things per runner."""

import re
from collections.abc import Iterator, Mapping, Sequence

from bot.config import RunnerName

_SWITCH = r"true|false"
_COUNT = r"\d+|true|false"
_ANY = r"[^-].*"
_VITEST_SWITCHES = (
    r"enabled|all|clean\w*|skipFull|reportOnFailure|allowExternal|excludeAfterRemap"
    r"|(thresholds\.)?(100|perFile|autoUpdate)"
)
# Each option, with what the next word looks like if it is that option's value.
_UNWANTED: Mapping[RunnerName, Mapping[str, str]] = {
    "vitest": {
        rf"-w|--watch|--ui|--coverage(\.({_VITEST_SWITCHES}))?": _SWITCH,
        r"--coverage\..+": _ANY,
        r"-u|--update": rf"{_SWITCH}|new|all|none",
        r"--bail": _COUNT,
    },
    "jest": {
        r"--watch(All)?|--coverage|--collectCoverage|-u|--update(Snapshot|-snapshot)": _SWITCH,
        r"-b|--bail": _COUNT,
    },
    "mocha": {r"-w|--watch|-b|--bail": _SWITCH},
    "node": {
        r"--watch|--experimental-test-coverage|--test-update-snapshots": "",
        r"--test-reporter(-destination)?": _ANY,
    },
}


def without_unwanted_options(words: Sequence[str], runner: RunnerName) -> Iterator[str]:
    """Yield a command's words without watch, coverage, bail, snapshot updates or redirections."""
    value = ""
    for word in words:
        if re.fullmatch(value, word):
            value = ""
        elif redirection := re.fullmatch(r"\d?>[>&]?(.*)", word):
            value = "" if redirection[1] else ".+"
        else:
            name, equals, _ = word.partition("=")
            takes = [v for option, v in _UNWANTED[runner].items() if re.fullmatch(option, name)]
            value = takes[0] if takes and not equals else ""
            if not takes:
                yield word
