"""The interface between the proof and a test runner, and the base of most adapters."""

import posixpath
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from bot.config import Suite
from bot.languages.base.paths import join
from bot.languages.base.results import Results, Selection, TimeLimits
from bot.languages.base.trees import Diff, Tree
from bot.languages.file_kinds import dependency_file
from bot.patterns import matches
from bot.redaction import Redactor
from bot.text import clip, printable
from bot.workspace import Checkout

LONGEST_MESSAGE = 1_500

Kind = Literal["module", "support", "source", "build", "docs"]
"""A changed file's role. A `module` holds tests; `support` is other test code, and test data."""


@dataclass(frozen=True)
class Runner(ABC):
    """The adapter for one suite. Paths, also in test ids, are from the repository's root."""

    suite: Suite
    env: Mapping[str, str]
    redact: Redactor

    DEFAULT_COMMAND: ClassVar[str] = ""

    @property
    def folder(self) -> str:
        return join(self.suite.path)

    @abstractmethod
    def reads(self, path: str) -> bool:
        """Check whether the methods below need this file's content, and not just its name."""

    def owns(self, name: str) -> bool:
        """Check whether a path or a test's id is in this suite's folder."""
        return not self.folder or name.startswith(f"{self.folder}/")

    @abstractmethod
    def test_modules(self, tree: Tree) -> Iterable[str]: ...

    @abstractmethod
    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        """Return the kind of each changed file that this runner recognizes."""

    def may_leak(self, module: bytes) -> bool:
        """Check whether a new test file might change the results of other tests."""
        return True

    def reach(self, diff: Diff, path: str) -> str:
        """Return the file or folder that holds every test which this test file's edit can affect.

        It is empty if the edit may hide a failure that only the whole suite would show.
        """
        return ""

    def holds_tests(self, data: bytes) -> bool:
        """Check whether a source file has tests inside it."""
        return False

    def with_tests_of(
        self, host: Tree, donor: Tree, paths: Collection[str], *, is_forward: bool
    ) -> Mapping[str, bytes]:
        """Copy the parts that serve tests from the donor's files, and return those that change.

        The paths are of source and build files, and the parts are such as inline tests and test
        dependencies. `is_forward` means that the donor is the fix and the host is base.
        """
        return {}

    @abstractmethod
    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterable[str]:
        """Yield each way in which the change tampers with how tests run, naming the file."""

    def command(self, tests: Sequence[str] = ()) -> str:
        """Return a person's command to run these tests, or all. Empty if none is this suite's."""
        prefix = f"{self.folder}/" if self.folder else ""
        ours = [test.removeprefix(prefix) for test in tests if self.owns(test)]
        if tests and not ours:
            return ""
        return self.in_folder(self._command_for(ours) if ours else self._command)

    @abstractmethod
    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        """Run the selected tests in the checkout, and return their results. Raises NoResult."""

    def in_folder(self, command: str) -> str:
        """Wrap a command so that a person can run it from the repository's root."""
        return f"(cd {shlex.quote(self.folder)} && {command})" if self.folder else command

    def message(self, text: str, root: str = "") -> str:
        """Redact and clip a message, so that it can be stored and shown.

        Given the clone's path as `root`, it also makes paths relative to that.
        """
        text = text.replace(f"{root}/", "") if root else text
        return clip(self.redact(printable(text)).strip(), LONGEST_MESSAGE)

    @property
    def _command(self) -> str:
        return (self.suite.command or self.DEFAULT_COMMAND).strip()

    def _command_for(self, tests: Sequence[str]) -> str:
        """Return a command that runs at least these tests. Ids are from the suite's folder."""
        return self._command


class PathPatternAdapter(Runner):
    """An adapter that classifies files by a subclass's regexes, on paths from its folder."""

    MODULES: ClassVar[str]
    SUPPORT: ClassVar[str] = r"(^|/)(tests?|specs?|__tests__|testdata|test-?data)/"
    BUILD: ClassVar[str] = r"(?!)"
    """A regex for the names of build files, beyond those of the package managers."""

    def reads(self, path: str) -> bool:
        return False

    def kind(self, path: str) -> Kind | None:
        inside = path.removeprefix(f"{self.folder}/") if self.owns(path) else ""
        if re.search(self.MODULES, inside):
            return "module"
        if matches(path, self.suite.paths) or re.search(self.SUPPORT, inside):
            return "support"
        is_build = dependency_file(path) or re.search(self.BUILD, posixpath.basename(path))
        return "build" if is_build else None

    def test_modules(self, tree: Tree) -> Iterator[str]:
        return (path for path in tree.entries if self.kind(path) == "module")

    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        return {path: kind for path in diff.paths if (kind := self.kind(path))}
