"""Seeing which changed statements a test run reaches, by putting a probe before each."""

import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass

from bot.languages import syntax
from bot.languages.base.results import NoResult, Results, Selection
from bot.languages.changed.sites import with_probes
from bot.proof.running.trials import TreeTester
from bot.proof.strength.change import Change, Place
from bot.text import listed
from bot.workspace import Checkout

_MARKS = ".reprobot-marks"
_TEST_SECONDS = 120
_COMMAND_SECONDS = 60


@dataclass(frozen=True)
class Reach:
    change: Change
    reached: frozenset[Place] = frozenset()
    results: Results | None = None
    """The results with the probes in place. None if there was no run, or it gave none."""
    seconds: float = 0

    @property
    def unreached(self) -> list[str]:
        """The changed statements that did not run, each as `path:line`."""
        missed = (place for place in self.change.places if place not in self.reached)
        found = (f"{path}:{site.line}" for path, site in missed if not site.is_removal)
        return [] if self._has_failed else list(dict.fromkeys(found))

    @property
    def unknown(self) -> str:
        """Why it cannot be told whether some of the change ran. Empty if it can."""
        if self._has_failed:
            return "the tests could not be run with a probe before each changed statement"
        if files := self.change.unprobed:
            return f"no probe can show that the change to {listed(files, 3)} is used"
        return ""

    @property
    def _has_failed(self) -> bool:
        ran = self.results and (self.reached or not self.results.load_errors)
        return bool(self.change.places) and not ran


async def measure(trials: TreeTester, change: Change, tree: str, selection: Selection) -> Reach:
    """Run the selected tests once on `tree`, with probes, and return what they reached."""
    if not change.places:
        return Reach(change)
    async with trials.reusable(tree) as checkout:
        sandbox = checkout.sandbox
        folder = f"{sandbox.home}/{_MARKS}"
        await sandbox.write(f"{folder}/.made", b"")
        await _insert(checkout, change, {p: f"{folder}/{i}" for i, p in enumerate(change.places)})
        began = time.monotonic()
        try:
            results = await trials.run_in(checkout, selection, "tests with probes", _TEST_SECONDS)
        except NoResult:
            results = None
        seconds = time.monotonic() - began
        found = await sandbox.run(f"ls {shlex.quote(folder)}", timeout=_COMMAND_SECONDS)
    marks = set(found.output.split())
    reached = (place for i, place in enumerate(change.places) if str(i) in marks)
    return Reach(change, frozenset(reached), results, seconds)


async def _insert(checkout: Checkout, change: Change, marks: Mapping[Place, str]) -> None:
    for path in dict.fromkeys(path for path, _ in marks):
        data = change.source[path].after or b""
        grammar = syntax.grammar_of(path, data)
        assert grammar
        own = {site: mark for (file, site), mark in marks.items() if file == path}
        probed = with_probes(grammar.dialect, data, own)
        await checkout.sandbox.write(f"{checkout.root}/{path}", probed)
