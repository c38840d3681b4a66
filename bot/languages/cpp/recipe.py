"""The CMake recipe. Set-up downloads and compiles once, so each tree compiles only its changes."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from bot.config import Config, Suite
from bot.languages.base.detector import (
    Files,
    filled_in,
    run_in,
    tested_projects,
    validate_suite_path,
)
from bot.languages.base.paths import join, parent, upwards
from bot.languages.cpp import LANGUAGE, meson
from bot.languages.cpp.cmake import CMakeCommand, commands, is_listfile
from bot.workspace.recipe import Prebuild, Recipe

_TEST_SOURCE = re.compile(r"(?i)(^|/)[^/]*tests?(/.*|[^/]*)\.(c|cc|cpp|cxx)$")
_BUILD_FILE = re.compile(r"(^|/)(CMakeLists\.txt|meson\.build)$")
_LIST_OF_TESTS = re.compile(r"(?i)tests?/(.*/)?CMakeLists\.txt$")
_REGISTERS = re.compile(r"add_test|\w+_(discover|add)_tests")
_DOWNLOADS = ("fetchcontent_declare", "externalproject_add", "cpmaddpackage", "cpmfindpackage")
_FILLS_CACHE = re.compile(r"\w*option|(check|try|find)_\w+|add_subdirectory|include")
_READS_FILES = ("try_compile", "try_run", "file")
_SWITCH = r"(BUILD|ENABLE|WITH)_?"
_TESTS = r"(UNIT_?)?TEST(S|ING)?"
_OPTIONS = ("option", "cmake_dependent_option")
_GUARD = r"(?!HA(VE|S)_|\w*(G|GOOGLE|DOC)TEST$)\w*TEST(S|ING|_?SUITE)?"
"""A switch for tests, unlike the result of a search for their framework."""


def is_manifest(path: str) -> bool:
    return is_listfile(path) or meson.is_build_file(path)


def weight(files: Files) -> int:
    if _has_project(files):
        return 1 + sum(1 for _ in filter(_TEST_SOURCE.search, files))
    return 2 if meson.has_tests(files) else 0  # less than a package that Meson only builds


def declared(path: str, text: str) -> set[str]:
    return {str(command) for command in commands(text) if command.name in _DOWNLOADS}


def detect(files: Files, config: Config) -> Recipe | None:
    given = config.test or _nested_suites(files) or (Suite(),)
    if _uses_meson(files, given[0]):
        return meson.detect(files, config.model_copy(update={"test": given}))
    wanted = [(suite, _Project(files, posixpath.normpath(suite.path))) for suite in given]
    # A command of the maintainers' own decides where and how the project is built.
    ours = [project for suite, project in wanted if not suite.command]
    if not all(_has_project(files, validate_suite_path(files, each.folder)) for each in ours):
        return None
    _, first = wanted[0]
    has_tests = bool(config.test) or first.registers_tests
    downloads = {
        line for path in files if is_listfile(path) for line in declared(path, files[path])
    }
    build = [project.refresh(after_our_setup=config.setup is None) for project in ours]
    build += [] if has_tests else [first.compile]
    setup = tuple(command for project in ours for command in project.setup)
    return Recipe(
        setup=setup if config.setup is None else config.setup,
        prebuilds=tuple(project.prebuild for project in ours if config.setup is None),
        build=tuple(build) if config.build is None else config.build,
        env={**({} if has_tests else {"REPROBOT_BUILD": first.build}), **config.env},
        suites=tuple(project.completed(suite) for suite, project in wanted if has_tests),
        # So that a snapshot is not reused once the project asks for other downloads.
        tools={"tools/cmake-downloads.txt": "\n".join(sorted(downloads))} if downloads else {},
        needs={"cmake": "cmake", "make": "make", "cc": "gcc"}
        | ({"c++": "g++"} if any(path.endswith((".cc", ".cpp", ".cxx")) for path in files) else {}),
    )


def _nested_suites(files: Files) -> tuple[Suite, ...]:
    """Return a suite for each outermost project with tests, if the root is no project."""
    builds = {parent(path) for path in filter(_BUILD_FILE.search, files)}
    inner = () if "." in builds else tested_projects(files, _BUILD_FILE, _TEST_SOURCE.pattern)
    tops = sorted({[f for f in upwards(each) if f in builds][-1] for each in inner})
    tested = [f for f in tops if _has_ctest(files, f)] or [
        f for f in tops if meson.has_tests(files, f)
    ]
    return tuple(Suite(path=folder) for folder in tested)


def _uses_meson(files: Files, suite: Suite) -> bool:
    """Check whether a suite is Meson's. If it does not say, and both have tests, it is CMake's."""
    if suite.runner or suite.command:
        return (suite.runner or LANGUAGE.runner_in(suite.command or "")) == "meson"
    folder = posixpath.normpath(suite.path)
    return not _has_ctest(files, folder) and meson.has_tests(files, folder)


def _has_ctest(files: Files, folder: str) -> bool:
    return _has_project(files, folder) and _Project(files, folder).registers_tests


def _has_project(files: Files, folder: str = ".") -> bool:
    return join(folder, "CMakeLists.txt") in files


@dataclass(frozen=True)
class _Project:
    files: Files
    folder: str

    @cached_property
    def listfiles(self) -> dict[str, list[CMakeCommand]]:
        """Each CMake file's commands, by its path from the project's folder."""
        paths = {posixpath.relpath(p, self.folder): p for p in self.files if is_listfile(p)}
        return {k: commands(self.files[p]) for k, p in paths.items() if not k.startswith("../")}

    @property
    def registers_tests(self) -> bool:
        everything = (command for each in self.listfiles.values() for command in each)
        return any(_REGISTERS.fullmatch(c.name) or c.name == "enable_testing" for c in everything)

    @cached_property
    def build(self) -> str:
        usual = join(self.folder, "build")
        is_taken = any(f"{path.lower()}/".startswith(f"{usual.lower()}/") for path in self.files)
        return "cmake-build" if is_taken else "build"

    @property
    def configure(self) -> str:
        # Many projects default to a release build, in which `assert` checks nothing.
        options = ["-DCMAKE_BUILD_TYPE=Debug", *(f"-D{name}=ON" for name in self._test_options())]
        return shlex.join(["cmake", "-S", ".", "-B", self.build, *dict.fromkeys(options)])

    @property
    def compile(self) -> str:
        return f"cmake --build {self.build} -j 4"

    @property
    def setup(self) -> tuple[str, ...]:
        steps = self.configure, f"MAKEFLAGS=-k {self.compile} || true"
        return tuple(run_in(self.folder, step) for step in steps)

    @property
    def prebuild(self) -> Prebuild:
        """Base's build. CMake's cache saves its slow checks, but keeps old results and defaults."""
        command = f"{self.refresh(after_our_setup=True)} && MAKEFLAGS=-k {self.compile} || true"
        cache = f":(literal){join(self.folder, self.build, 'CMakeCache.txt')}"
        return Prebuild(command, (cache,), tuple(dict.fromkeys(self._cache_inputs())))

    def refresh(self, *, after_our_setup: bool) -> str:
        """Return a command that configures a tree. Another set-up's cache is never trusted."""
        if after_our_setup:
            return run_in(self.folder, f"{self.configure} -DFETCHCONTENT_FULLY_DISCONNECTED=ON")
        return run_in(self.folder, f"rm -f {self.build}/CMakeCache.txt; {self.configure}")

    def _cache_inputs(self) -> Iterator[str]:
        """Yield pathspecs of the CMake files and what they read, without plain lists of tests."""
        yield from ("*CMakeLists.txt", "*.cmake", "*.cmake.in")
        names = {posixpath.basename(path) for path in self.files}
        for path, listfile in self.listfiles.items():
            read = (word for c in listfile if c.name in _READS_FILES for word in c.arguments)
            yield from (f"*{name}" for name in map(posixpath.basename, read) if name in names)
            if _LIST_OF_TESTS.search(path) and not any(map(_fills_cache, listfile)):
                yield f":(literal,exclude){join(self.folder, path)}"

    def completed(self, suite: Suite) -> Suite:
        command = suite.command or (
            f"{self.configure} && {self.compile} && "
            f"ctest --test-dir {shlex.quote(self._test_dir())} --output-on-failure"
        )
        return filled_in(suite, "ctest", command, self.folder)

    def _test_dir(self) -> str:
        """Return CTest's folder. It finds no tests above the folder that enables testing."""
        enabling = [path for path, each in self.listfiles.items() if _enables_testing(each)]
        if len(enabling) == 1 and enabling[0].endswith("/CMakeLists.txt"):
            return join(self.build, posixpath.dirname(enabling[0]))
        return self.build

    def _test_options(self) -> list[str]:
        """Return the options that enable ordinary tests, unlike `X_CUDA_TEST` or `NO_TESTS`."""
        top = self.listfiles["CMakeLists.txt"]
        project = next((c.arguments[0] for c in top if c.name == "project" and c.arguments), "")
        own = re.sub(r"\W", "_?", project)
        pattern = rf"((?!(NO|DISABLE|SKIP)_)\w+_)?{_SWITCH}{_TESTS}|({_SWITCH})?{own}_?{_TESTS}"
        options = [word for c in top if c.name in _OPTIONS for word in c.arguments[:1]]
        for words, form in ((options, pattern), (_guards_of_tests(top), _GUARD)):
            names = (word.replace("${PROJECT_NAME}", project) for word in words)
            if found := [name for name in names if re.fullmatch(form, name, re.IGNORECASE)]:
                return found
        return []


def _guards_of_tests(listfile: Sequence[CMakeCommand]) -> Iterator[str]:
    """Yield the variables that must be true for the folder of tests to be added."""
    conditions: list[tuple[str, ...]] = []
    for command in listfile:
        if command.name in ("elseif", "else", "endif"):
            del conditions[-1:]
        if command.name in ("if", "elseif", "else"):
            conditions.append(() if command.name == "else" else command.arguments)
        if re.match(r"(?i)add_subdirectory\((\S*/)?(unit_?)?tests?/?[ )]", str(command)):
            for words in conditions:
                # Of several alternatives, the first is the usual one.
                yield from takewhile(lambda word: word not in ("OR", "NOT", "TARGET"), words)


def _fills_cache(command: CMakeCommand) -> bool:
    return bool(_FILLS_CACHE.fullmatch(command.name)) or "CACHE" in command.arguments


def _enables_testing(listfile: Sequence[CMakeCommand]) -> bool:
    return any(str(command) in ("enable_testing()", "include(CTest)") for command in listfile)
