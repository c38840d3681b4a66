"""The record that describes a language. Each language's `__init__.py` fills one in.

Every command and the parser's process import these, so they hold only cheap facts. Code that needs
more than the standard library is named by a `Lazy`.
"""

from __future__ import annotations

import pkgutil
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeVar, cast

if TYPE_CHECKING:
    from datetime import date

    from bot.config import RunnerName, Suite, ToolName
    from bot.languages.base.audit import Auditor
    from bot.languages.base.detector import Detector, Files
    from bot.languages.base.grammar import Grammar
    from bot.languages.base.runner import Runner
    from bot.languages.base.steps import Step
    from bot.redaction import Redactor

_T = TypeVar("_T")


@dataclass(frozen=True)
class Lazy(Generic[_T]):
    """A module under `bot.languages`, or a `module:name` in one, that is imported on first use."""

    name: str

    def load(self) -> _T:
        module, _, name = self.name.partition(":")
        return cast(_T, pkgutil.resolve_name(f"bot.languages.{module}:{name}"))


@dataclass(frozen=True)
class PackageManager:
    """The files that decide what gets installed. Each glob matches a path's end; `*` is no `/`."""

    manifests: tuple[str, ...] = ()
    """The files that mark their folder as a project."""
    locks: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    """Other files that list packages, registries or tool versions. Every line counts."""
    declared: Lazy[Callable[[str, str], set[str]]] | None = None
    """Lists what a manifest installs, given its path and text. Without it, every line counts."""
    audit: Lazy[type[Auditor]] | None = None
    keys_snapshot: bool = True
    """Whether a change to one of these files calls for a new set-up."""


@dataclass(frozen=True)
class RunnerEntry:
    """One value of `test.runner`."""

    adapter: Lazy[Callable[[Suite, Mapping[str, str], Redactor], Runner]]
    command: str = ""
    """A regex that finds the runner in a test command."""
    also_runs: tuple[str, ...] = ()
    """The other languages whose tests it runs."""
    registers_in: tuple[str, ...] = ()
    """The names of files in which a test in any language can be registered with it."""
    sets_up_generic: bool = True
    """Whether its detected set-up also runs for a config that has only generic runners."""


@dataclass(frozen=True)
class TaskRunner:
    """A program that a test command may call, and that runs what the repository tells it to."""

    program: str
    files: tuple[str, ...] = ()
    table: tuple[str, ...] = ()
    """The name of a TOML file that it shares with other tools, then the keys of its own table."""
    tests: str = ""
    """Its usual call to run the tests, which is read if no workflow runs any."""


@dataclass(frozen=True)
class Linter:
    """A formatter, linter or type checker that runs in the sandbox."""

    name: str
    command: str
    """The shell command. `{files}` stands for the changed files that match `files`."""
    files: str = ""
    """A regex for the paths that the tool reads. It runs only if one of them has changed."""
    signs: tuple[tuple[str, str], ...] = ()
    """Pairs of regexes, for a path and that file's text. Any match shows the tool is in use."""
    formats: bool = False
    """Whether the tool rewrites files instead of printing problems."""
    exit_codes: tuple[int, ...] | None = (0, 1)
    """The exit codes that mean the tool ran properly. None for a repository's own command."""
    package: str = ""
    """The tool's name on PyPI, if the repository's own set-up may not install it."""
    plugins: str = ""
    """A regex for the names of the tool's plugins among the repository's requirements."""
    follows_ci: bool = False
    """Whether the arguments that CI gives the tool replace the last word of `command`."""
    adapt: Callable[[Linter, Mapping[str, str]], Linter] | None = None
    """Adjusts the tool to a repository, given the text of the files that any `signs` name."""
    by_hand: str = ""
    """The command that the model is given, if `command` is long to type."""


HOOK_FILES = r"\.pre-commit-config\.ya?ml"
TASK_FILES = (
    rf"{HOOK_FILES}|tox\.ini|noxfile\.py|Makefile|justfile|\.github/workflows/[^/]+|package\.json"
)
"""A regex for the files in which a repository calls its linters, for use in `Linter.signs`."""


@dataclass(frozen=True)
class Scanner:
    """A security scanner that only parses, and so can run on the host."""

    name: str
    suffix: str
    scan: Lazy[Callable[[bytes], Iterable[tuple[int, str]] | None]]
    """Returns a file's findings as line numbers and messages, or None if it cannot be parsed."""


@dataclass(frozen=True, kw_only=True)
class Patterns:
    """Regexes that are joined with those of all other languages, and tried on every file."""

    test_files: str = ""
    """Paths of tests that the conventions in file_kinds.py miss."""
    likely_tests: str = ""
    """More file names that search ranks as tests, though a proof would not rely on them."""
    unindexed: str = ""
    """Paths of installed or generated files, which search skips."""
    tool_settings: str = ""
    """File names of code that only configures a tool, and so is not the product."""
    type_stubs: str = ""
    """Paths of files that hold only types."""
    c_style: str = ""
    """Paths of code with C's comments, in which layout has no meaning."""
    directives: str = ""
    """Line starts that look like a comment, but load a file."""
    skips: str = ""
    """Code that skips a test, or expects it to fail."""
    retries: str = ""
    """Code that retries a failed test."""
    assertions: str = ""
    """The start of an assertion."""
    frameworks: str = ""
    """The names by which a running program could recognise its test runner."""
    missing_names: str = ""
    """A test's failure for want of a name, attribute or argument. A group captures the name."""
    source_readers: str = ""
    """Code that takes the text of a function, rather than calling it."""
    launchers: str = ""
    """Programs that run the script or command which follows them."""
    extension_builds: str = ""
    """Text in a manifest that shows that the package builds native code."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Language:
    """A language, or several that are built and tested together, such as Java and Kotlin."""

    name: str
    title: str = ""
    """What `doctor` calls the toolchain, if not `name`."""
    suffixes: str = ""
    """The suffixes of its files, in lower case, without dots and separated by spaces."""
    interpreters: tuple[str, ...] = ()
    """The programs that a `#!` line may name."""
    patterns: Patterns = Patterns()

    # Setting up.
    package_managers: tuple[PackageManager, ...] = ()
    recipe: Lazy[Detector] | None = None
    expand: Lazy[Callable[[Files, Step], list[Step] | None]] | None = None
    """Returns the steps that a call of a task runner or launcher stands for, or else None."""
    installs: Lazy[Callable[[Files, Step], Mapping[str, Sequence[str]]]] | None = None
    """Returns the config, by key, that installs what a step does."""
    test_step: str = ""
    """A regex for commands that run its tests, though they name none of its runners."""
    fuller_test_step: str = ""
    """A regex for test commands that compile code and tests which the detected one leaves out."""
    build_step: str = ""
    """A regex for commands that generate files, which its tests may need."""
    resolve_before: str = ""
    """The variable that keeps its installer to the versions released before a date."""
    usual_version: Callable[[date], tuple[ToolName, str]] | None = None
    """Returns its tool's name in `versions`, and the version that was in common use on a day."""
    hints: tuple[tuple[str, str], ...] = ()
    """Regexes for why a recipe failed, each with a line of config in which `\\1` is its group."""
    remedies: tuple[tuple[str, str], ...] = ()
    """The hints that are tried unasked. None may take a package's name from the failure's text."""
    remedies_for: Callable[[Collection[str]], Iterable[tuple[str, str]]] = lambda paths: ()
    """Returns more of those, given the paths of a repository's files."""
    programs: tuple[str, ...] = ()
    """The toolchain, which `doctor` looks for and deploy/e2b.Dockerfile installs."""
    leftovers: tuple[str, ...] = ()
    """Gitignore patterns for the caches and build output that are never part of a change."""
    bytecode: tuple[tuple[str, str, str], ...] = ()
    """Compiled files to delete when their source changes: its suffix, their folder and ending."""

    # Proving.
    runners: Mapping[RunnerName, RunnerEntry] = field(default_factory=dict)
    test_programs: tuple[str, ...] = ()
    """The programs that run tests in this language and in no other."""
    task_runners: tuple[TaskRunner, ...] = ()
    module_files: tuple[str, ...] = ()
    """The endings that turn `a/b` into the file that runs when a command names module `a.b`."""
    inline_test: bytes = b""
    """A regex that finds a test inside a source file."""
    inline_tests_start: bytes = b""
    """The text after which the rest of a source file is tests."""
    test_signs: str = ""
    """A regex for source that asks whether it is under test."""
    introspection: str = ""
    """A regex for source that looks at its callers, process or build, and might find a test."""
    equality: tuple[str, ...] = ()
    """The names of the methods by which a type says what it is equal to."""
    unquoted_paths: str = ""
    """A regex for the start of a line that may name a file without quotes."""
    is_native: bool = False
    """Whether its code may be built into a package of another language, and tested there."""
    tests_other_code: bool = False
    """Whether its files are standalone scripts, and its tests mostly test something else."""

    # Checking.
    linters: tuple[Linter, ...] = ()
    program_folders: tuple[str, ...] = ()
    """The folders of the clone in which set-up installs linters."""
    scanners: tuple[Scanner, ...] = ()
    comparers: Mapping[str, Lazy[Callable[[bytes, bytes, bool], bool]]] = field(
        default_factory=dict
    )
    """By suffix, checks whether two files differ in syntax, optionally ignoring docs and types."""

    # Searching.
    grammars: tuple[Grammar, ...] = ()
    folder_modules: tuple[str, ...] = ()
    """The stems of files that are imported by their folder's name."""
    package_markers: tuple[str, ...] = ()
    """The files that make a folder a package, whose `test` or `testing` folder is shipped."""

    def runner_in(self, command: str) -> RunnerName | None:
        """Return the first of this language's runners that the command calls."""
        called = (n for n, r in self.runners.items() if r.command and re.search(r.command, command))
        return next(called, None)
