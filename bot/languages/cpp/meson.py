"""Reading `meson.build` files, and the Meson recipe. Nothing is evaluated."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from bot.config import Config, Suite
from bot.languages.base.detector import Files, filled_in, run_in, validate_suite_path
from bot.languages.base.paths import join
from bot.languages.cpp.cmake import CMakeCommand
from bot.workspace.recipe import Prebuild, Recipe

BUILD_FILE = "meson.build"
OPTION_FILES = ("meson.options", "meson_options.txt")
TEST_CALL = re.compile(r"\bmeson test\b[^;&|\n]*$")

_TOKEN = re.compile(r"'''(.*?)'''|'((?:[^'\\\n]|\\.)*)'|(\w+)|#[^\n]*|\\\n|[][(){}\n]", re.DOTALL)
_TEST_OPTION = re.compile(r"(?i)((build|enable|with)[_-])?(unit[_-]?)?test(s|ing)?")
_TURNED_ON = {"boolean": "true", "feature": "enabled"}


def is_build_file(path: str) -> bool:
    return posixpath.basename(path) in (BUILD_FILE, *OPTION_FILES)


def statements(text: str) -> list[CMakeCommand]:
    """Split a file into statements, each as its first word and its other words and strings.

    They have the shape of CMake's commands, so that one comparison serves both.
    """
    found, start, depth = [], 0, 0
    words: list[str] = []
    for token in _TOKEN.finditer(f"{text}\n"):
        if token.lastindex:
            words.append(token[token.lastindex])
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == "\n" and depth <= 0 and words:
            name = "elseif" if words[0] == "elif" else words[0]
            source = text[start : token.end()]
            # Operators count too, when two versions are compared.
            signs = "".join(_TOKEN.sub("", source).replace(",", "").split())
            found.append(CMakeCommand(name, (*words[1:], *filter(None, [signs])), source))
            words, start = [], token.end()
    return [*found, CMakeCommand("", (), text[start:])] if text[start:] else found


def has_tests(files: Files, folder: str = ".") -> bool:
    texts = (text for path, text in files.items() if posixpath.basename(path) == BUILD_FILE)
    calls = (each.name for text in texts for each in statements(text))
    return join(folder, BUILD_FILE) in files and "test" in calls


def build_folder(command: str) -> str:
    """Return the folder that a command's `meson test` runs in."""
    found = re.search(r"\bmeson test\b[^;&|\n]* -C *('[^']*'|\"[^\"]*\"|\S+)", command)
    return found[1].strip("'\"") if found else "."


def before_tests(command: str) -> str:
    """Return the part of a command that comes before its `meson test`."""
    return TEST_CALL.sub("", command).rstrip("&; \n")


def compiling(command: str) -> str:
    """Return a command that builds as much as it can of what a command's tests need."""
    return f"ninja -k 0 -C {shlex.quote(build_folder(command))} all meson-test-prereq"


def detect(files: Files, config: Config) -> Recipe:
    suites, setup, prebuilds = [], [], []
    for suite in config.test or (Suite(),):
        folder = validate_suite_path(files, suite.path)
        is_taken = any(path.startswith(f"{join(folder, 'build')}/") for path in files)
        command = suite.command or f"meson test -C {'meson-' * is_taken}build --print-errorlogs"
        if command.startswith("meson test") and config.setup is None and config.build is None:
            command += " -C meson-build" * (build_folder(command) == ".")
            options = _test_options(files, folder)
            command = (
                f"{shlex.join(['meson', 'setup', build_folder(command), *options])} && {command}"
            )
        if before := before_tests(command):
            # Set-up downloads the subprojects, and compiles what no change will touch.
            setup += [run_in(folder, each) for each in (before, f"{compiling(command)} || true")]
            prebuilds.append(Prebuild(run_in(folder, f"{before} && {compiling(command)} || true")))
        suites.append(filled_in(suite, "meson", command, folder))
    return Recipe(
        setup=tuple(setup) if config.setup is None else config.setup,
        prebuilds=tuple(prebuilds) if config.setup is None else (),
        build=config.build or (),
        env=config.env,
        suites=tuple(suites),
        needs={"meson": "meson", "ninja": "ninja-build", "cc": "gcc"},
    )


def _test_options(files: Files, folder: str) -> Iterator[str]:
    # Some projects default to a release build, in which `assert` checks nothing.
    yield from ("--buildtype=debug", "-Db_ndebug=false")
    for name in OPTION_FILES:
        for option in statements(files.get(join(folder, name), "")):
            kind = next(filter(_TURNED_ON.__contains__, option.arguments), "")
            if kind and _TEST_OPTION.fullmatch(option.arguments[0]):
                yield f"-D{option.arguments[0]}={_TURNED_ON[kind]}"
