"""Detecting changes that tamper with how CTest runs tests and decides their results."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator

from bot.languages.base.trees import Diff, Tree
from bot.languages.cpp.cmake import commands, is_listfile

PRESETS = ("CMakePresets.json", "CMakeUserPresets.json")
_OWN_FILE = re.compile(
    r"CTest(Config|Custom|Testfile)\.(cmake|ctest)(\.in)?|DartConfiguration\.tcl"
)
_SETTING = re.compile(
    r"(?<![A-Za-z])(CTEST_CUSTOM_\w+|TEST_LAUNCHER|CROSSCOMPILING_EMULATOR|TEST_INCLUDE_FILES?)\b"
)
_HIDES_ASSERTIONS = re.compile(r"(?<!U)NDEBUG\b|^set\(CMAKE_BUILD_TYPE ")
_REDEFINITION = re.compile(r"(?i)(function|macro)\((add_test|set_tests_properties|set_property)\b")


def tampering_in(diff: Diff, paths: Iterable[str], command: str) -> Iterator[str]:
    for path in paths:
        name = posixpath.basename(path)
        if _OWN_FILE.fullmatch(name):
            yield f"{path}: CTest takes its settings from this file"
        elif name in PRESETS and "--preset" in command:
            if _json(diff.base, path) != _json(diff.fix, path):
                yield f"{path}: the test command uses these presets"
        elif is_listfile(path):
            before, after = ({*map(str, commands(t.text(path)))} for t in (diff.base, diff.fix))
            yield from (f"{path}: {each}" for each in _in_listfile(before, after))


def _in_listfile(before: set[str], after: set[str]) -> Iterator[str]:
    for command in sorted(before ^ after):
        if _SETTING.search(command) or _REDEFINITION.match(command):
            yield f"`{command}` decides how tests are run"
        elif command in after and _HIDES_ASSERTIONS.search(command):
            yield f"`{command}` can turn the tests' `assert` off"


def _json(tree: Tree, path: str) -> object:
    try:
        return json.loads(tree.text(path))
    except (ValueError, RecursionError):
        return tree.text(path)
