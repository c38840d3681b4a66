"""The interface between the proof and a test runner."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, Protocol

from bot.config import Suite
from bot.languages.base.results import Results, Selection, TimeLimits
from bot.languages.base.trees import Diff, Tree
from bot.workspace import Checkout

Kind = Literal["module", "support", "source", "build", "docs"]
"""A changed file's role. A `module` holds tests; `support` is other test code, and test data."""


class Runner(Protocol):
    """The adapter for one suite. Paths, also in test ids, are from the repository's root."""

    @property
    def suite(self) -> Suite: ...

    def reads(self, path: str) -> bool:
        """Check whether the methods below need this file's content, and not just its name."""

    def owns(self, name: str) -> bool:
        """Check whether a path or a test's id is in this suite's folder."""

    def test_modules(self, tree: Tree) -> Iterable[str]: ...

    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        """Return the kind of each changed file that this runner recognizes."""

    def may_leak(self, module: bytes) -> bool:
        """Check whether a new test file might change the results of other tests."""

    def holds_tests(self, data: bytes) -> bool:
        """Check whether a source file has tests inside it."""

    def with_tests_of(
        self, host: Tree, donor: Tree, paths: Collection[str], *, is_forward: bool
    ) -> Mapping[str, bytes]:
        """Copy the parts that serve tests from the donor's files, and return those that change.

        The paths are of source and build files, and the parts are such as inline tests and test
        dependencies. `is_forward` means that the donor is the fix and the host is base.
        """

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterable[str]:
        """Yield each way in which the change tampers with how tests run, naming the file."""

    def command(self, tests: Sequence[str] = ()) -> str:
        """Return a person's command to run these tests, or all. Empty if none is this suite's."""

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        """Run the selected tests in the checkout, and return their results. Raises NoResult."""
