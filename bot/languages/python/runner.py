"""What the Python adapters share: classifying files, and running tests with a plugin injected."""

import asyncio
import json
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import ClassVar

from bot.languages.base.adapter import REPORT_BYTES
from bot.languages.base.paths import join
from bot.languages.base.results import NoResult, Results, Selection, TimeLimits
from bot.languages.base.runner import Kind, Runner
from bot.languages.base.trees import Diff, Tree
from bot.languages.python import fix_in_tests
from bot.languages.python.layout import PythonLayout
from bot.languages.python.report import read_report
from bot.languages.python.tampering import RECORDER
from bot.text import clip
from bot.workspace import Checkout, expand
from sandbox.protocol import CommandResult

IDS_IN_A_COMMAND = 5


class PythonRunner(Runner):
    NAME: ClassVar[str]

    def reads(self, path: str) -> bool:
        return path.endswith((".py", ".toml", ".ini", ".cfg", ".pth", "entry_points.txt"))

    def test_modules(self, tree: Tree) -> Iterator[str]:
        layout = self._layout(tree, tree)
        ours = (path for path in tree.entries if self.owns(path) and layout.has_tests(path))
        return filter(layout.looks_like_test_code, ours)

    def classify(self, diff: Diff) -> dict[str, Kind]:
        before, after = self._layouts(diff)
        kinds: dict[str, Kind] = {}
        for path in diff.paths:
            # Use base's layout where possible, or a new test could reclassify the source beside it.
            kind = before.kind(path) if path in diff.base else _kind_of_new(path, before, after)
            if kind == "support" and after.has_tests(path):
                kind = "module"
            elif path in diff.fix and self._only_registers_tests(diff, path):
                kind = "support"
            if kind:
                kinds[path] = kind
        return kinds

    def may_leak(self, module: bytes) -> bool:
        return fix_in_tests.may_leak(module)

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        before, after = self._layouts(diff)
        yield from self._objections(diff, before, after)
        yield from fix_in_tests.objections(diff, kinds, before, after)

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        sandbox = checkout.sandbox
        folder = f"{sandbox.home}/.reprobot/{self.NAME.lower()}"
        orders = {
            "root": checkout.root,
            "folder": join(checkout.root, self.folder),
            "report": f"{folder}/report.jsonl",
            "seconds": limits.test,
            "names": None if selection.names is None else sorted(selection.names),
            "done": sorted(selection.done),
        }
        recorder = files(__package__).joinpath("recorder.py").read_bytes()
        await sandbox.write(f"{folder}/orders.json", json.dumps(orders).encode())
        await sandbox.write(f"{folder}/{RECORDER}.py", recorder)
        await sandbox.write(f"{folder}/report.jsonl", b"")  # another suite may have run here
        own = expand(self.env, home=sandbox.home, path="")
        env = {
            "REPROBOT_ORDERS": f"{folder}/orders.json",
            "PYTHONPATH": ":".join(filter(None, [folder, own.get("PYTHONPATH")])),
            **await self._install_plugin(checkout, folder),
        }
        # A command that sets the search path would otherwise drop the plugin from it.
        command = re.sub(r"(?<!\S)PYTHONPATH=", "PYTHONPATH=$PYTHONPATH:", self._command)
        result = await checkout.run(
            command, timeout=limits.suite, purpose=purpose, cwd=self.suite.path, env=env
        )
        try:
            report = await self._fetch(checkout, f"{folder}/report.jsonl", result)
            return await asyncio.to_thread(
                read_report, report, self.redact, timed_out=result.timed_out, runner=self.NAME
            )
        except NoResult as error:
            output = clip(result.output.strip(), 2_000) or "(nothing)"
            raise NoResult(
                f"{error} `{self._command}` printed:\n{output}", timed_out=result.timed_out
            ) from None

    @abstractmethod
    def _layout(self, tree: Tree, base: Tree) -> PythonLayout:
        """Return the layout of `tree`, using the runner's settings on base."""

    @abstractmethod
    def _objections(
        self, diff: Diff, before: PythonLayout, after: PythonLayout
    ) -> Iterator[str]: ...

    @abstractmethod
    async def _install_plugin(self, checkout: Checkout, folder: str) -> Mapping[str, str]:
        """Write the plugin to `folder`, which goes on PYTHONPATH. Return the variables it needs."""

    def _only_registers_tests(self, diff: Diff, path: str) -> bool:
        edited = self.with_tests_of(diff.base, diff.fix, [path], is_forward=True)
        return edited.get(path) == diff.fix.data(path)

    def _layouts(self, diff: Diff) -> tuple[PythonLayout, PythonLayout]:
        return self._layout(diff.base, diff.base), self._layout(diff.fix, diff.base)

    async def _fetch(self, checkout: Checkout, path: str, result: CommandResult) -> bytes:
        try:
            if report := await checkout.sandbox.read(path, limit=REPORT_BYTES + 1):
                return report
        except FileNotFoundError:
            pass
        except OSError as error:
            raise NoResult(f"the report cannot be read: {error.strerror or error}.") from None
        how = "ran out of time" if result.timed_out else f"exited with {result.exit_code}"
        raise NoResult(f"the command {how} and {self.NAME} wrote no report.")


def _kind_of_new(path: str, before: PythonLayout, after: PythonLayout) -> Kind | None:
    """Classify a new file. Test code that source imports stays test code, and is objected to."""
    is_apart = before.looks_like_test_code(path) or not after.in_package(path)
    return "support" if is_apart and after.looks_like_test_code(path) else after.kind(path)
