"""All that the proof needs to know about a test runner."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Protocol

from bot.config import Suite
from bot.languages.base.results import Results, Selection, TimeLimits
from bot.languages.base.trees import Diff, Tree
from bot.workspace import Checkout

Kind = Literal["module", "support", "source", "build", "docs"]
"""A `module` holds tests. `support` is the rest of the test code, and its data."""


class Runner(Protocol):
    """One suite. Paths, and those at the start of test ids, are from the repository's root."""

    @property
    def suite(self) -> Suite: ...

    def reads(self, path: str) -> bool:
        """Whether the methods below need this file's content, and not just its name."""

    def owns(self, name: str) -> bool:
        """Whether a path or a test's id is in this suite's folder."""

    def test_modules(self, tree: Tree) -> Iterable[str]: ...

    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        """The kinds of the changed files on which this runner has an opinion."""

    def may_leak(self, module: bytes) -> bool:
        """Whether a new file of tests looks able to change the results of the others."""

    def graft(self, path: str, base: bytes, fix: bytes) -> bytes | None:
        """For a file that is only partly about tests: base's version with the fix's test part."""

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterable[str]:
        """Each way in which the change tampers with the running of tests, naming its file."""

    def command(self, tests: Sequence[str] = ()) -> str:
        """For a person to run those tests, or all. Empty if none of them is this suite's."""

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        """Raises NoResult."""
