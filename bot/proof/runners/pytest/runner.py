"""Running a pytest suite by the repository's own command, with the plugin slipped in."""

import asyncio
import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from bot.config import Suite
from bot.proof.paths import join
from bot.proof.results import Limits, NoResult, Results, Selection
from bot.proof.runners.protocol import Kind
from bot.proof.runners.pytest import judge, settings
from bot.proof.runners.pytest.report import REPORT_BYTES, read_report
from bot.proof.runners.python import smuggling
from bot.proof.runners.python.layout import Layout
from bot.proof.trees import Diff, Tree
from bot.redaction import Redactor
from bot.text import clip
from bot.workspace import Checkout, expand
from sandbox.protocol import Result

_FOLDER = ".reprobot/pytest"
_DEFAULT_PATTERNS = ("test_*.py", "*_test.py")
_DIRECT = re.compile(r"[^;&|<>\n]*\b(pytest|py\.test)( [^;&|<>\n]*)?")
_IDS_IN_A_COMMAND = 5


@dataclass(frozen=True)
class Pytest:
    suite: Suite
    env: Mapping[str, str]
    redact: Redactor

    def reads(self, path: str) -> bool:
        return path.endswith((".py", ".toml", ".ini", ".cfg", ".pth", "entry_points.txt"))

    def owns(self, name: str) -> bool:
        return not self._folder or name.startswith(f"{self._folder}/")

    def test_modules(self, tree: Tree) -> Iterator[str]:
        layout = self._layout(tree, tree)
        ours = (path for path in tree.entries if self.owns(path) and layout.has_tests(path))
        return filter(layout.looks_like_test_code, ours)

    def classify(self, diff: Diff) -> dict[str, Kind]:
        before, after = self._layouts(diff)
        kinds: dict[str, Kind] = {}
        for path in diff.paths:
            # By base where possible, or adding a test to a folder would make tests of its source.
            kind = before.kind(path) if path in diff.base else _kind_of_new(path, before, after)
            if kind == "support" and after.has_tests(path):
                kind = "module"
            elif path in diff.fix and self._only_registers_markers(diff, path):
                kind = "support"
            if kind:
                kinds[path] = kind
        return kinds

    def may_leak(self, module: bytes) -> bool:
        return smuggling.may_leak(module)

    def graft(self, path: str, base: bytes, fix: bytes) -> bytes | None:
        is_settings = posixpath.basename(path) in settings.FILES
        return settings.with_markers(path, base, fix) if is_settings else None

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        before, after = self._layouts(diff)
        command = f"{self._command} {self.env.get('PYTEST_ADDOPTS', '')}"
        yield from judge.objections(diff, before, after, self._folder, command)
        yield from smuggling.objections(diff, kinds, before, after)

    def command(self, tests: Sequence[str] = ()) -> str:
        prefix = f"{self._folder}/" if self._folder else ""
        ours = [test.removeprefix(prefix) for test in tests if self.owns(test)]
        if tests and not ours:
            return ""
        command = self._command
        if ours and _DIRECT.fullmatch(command):
            command += f" {shlex.join(_abridged(ours))}"
        return f"(cd {shlex.quote(self._folder)} && {command})" if self._folder else command

    async def run(
        self, checkout: Checkout, selection: Selection, limits: Limits, purpose: str
    ) -> Results:
        folder = f"{checkout.sandbox.home}/{_FOLDER}"
        orders = {
            "root": checkout.root,
            "report": f"{folder}/report.jsonl",
            "seconds": limits.test,
            "names": None if selection.names is None else sorted(selection.names),
            "done": sorted(selection.done),
        }
        await checkout.sandbox.write(f"{folder}/orders.json", json.dumps(orders).encode())
        env = await self._install_plugin(checkout, folder)
        # A command that sets the search path would otherwise drop the plugin from it.
        command = re.sub(r"(?<!\S)PYTHONPATH=", "PYTHONPATH=$PYTHONPATH:", self._command)
        result = await checkout.run(
            command, timeout=limits.suite, purpose=purpose, cwd=self.suite.path, env=env
        )
        try:
            report = await _fetch(checkout, f"{folder}/report.jsonl", result)
            return await asyncio.to_thread(
                read_report, report, self.redact, timed_out=result.timed_out
            )
        except NoResult as error:
            output = clip(result.output.strip(), 2_000) or "(nothing)"
            raise NoResult(
                f"{error} `{self._command}` printed:\n{output}", timed_out=result.timed_out
            ) from None

    async def _install_plugin(self, checkout: Checkout, folder: str) -> dict[str, str]:
        """Through the environment, which reaches pytest even from inside a script."""
        sandbox, plugin = checkout.sandbox, f"{folder}/{judge.PLUGIN}.py"
        await sandbox.write(plugin, files(__package__).joinpath("plugin.py").read_bytes())
        own = expand(self.env, home=sandbox.home, path="")
        venv = own.get("VIRTUAL_ENV", "")
        if venv.startswith(f"{sandbox.home}/") and not _DIRECT.fullmatch(self._command):
            # A script may replace PYTHONPATH where that cannot be seen.
            site = f"{shlex.quote(venv)}/lib/*/site-packages"
            await sandbox.run(f"cp {shlex.quote(plugin)} {site}", timeout=60)
        return {
            "REPROBOT_ORDERS": f"{folder}/orders.json",
            "PYTEST_PLUGINS": ",".join(filter(None, [judge.PLUGIN, own.get("PYTEST_PLUGINS")])),
            "PYTHONPATH": ":".join(filter(None, [folder, own.get("PYTHONPATH")])),
        }

    @property
    def _command(self) -> str:
        return (self.suite.command or "python -m pytest").strip()

    @property
    def _folder(self) -> str:
        return join(self.suite.path)

    def _only_registers_markers(self, diff: Diff, path: str) -> bool:
        return self.graft(path, diff.base.data(path), diff.fix.data(path)) == diff.fix.data(path)

    def _layouts(self, diff: Diff) -> tuple[Layout, Layout]:
        return self._layout(diff.base, diff.base), self._layout(diff.fix, diff.base)

    def _layout(self, tree: Tree, base: Tree) -> Layout:
        root, found = settings.in_effect(base, self._folder)
        searched = tuple(join(root, path) for path in found.get("testpaths", ()))
        return Layout(
            tree,
            patterns=found.get("python_files", _DEFAULT_PATTERNS),
            searched=() if "" in searched else searched,
            declared=self.suite.paths,
        )


def _kind_of_new(path: str, before: Layout, after: Layout) -> Kind | None:
    """Source that starts to import new test code does not make it source: it is objected to."""
    is_apart = before.looks_like_test_code(path) or not after.in_package(path)
    return "support" if is_apart and after.looks_like_test_code(path) else after.kind(path)


async def _fetch(checkout: Checkout, path: str, result: Result) -> bytes:
    try:
        return await checkout.sandbox.read(path, limit=REPORT_BYTES + 1)
    except FileNotFoundError:
        how = "ran out of time" if result.timed_out else f"exited with {result.exit_code}"
        raise NoResult(f"the command {how} and pytest wrote no report.") from None
    except OSError as error:
        raise NoResult(f"the report cannot be read: {error.strerror or error}.") from None


def _abridged(ids: Sequence[str]) -> Sequence[str]:
    """The ids, or if they would be hard to read, their functions, or else their files."""
    if len(ids) <= _IDS_IN_A_COMMAND and not any("'" in test for test in ids):
        return ids
    functions = dict.fromkeys(re.sub(r"(::[^\[]*)\[.*", r"\1", test) for test in ids)
    if len(functions) <= _IDS_IN_A_COMMAND:
        return list(functions)
    return list(dict.fromkeys(test.partition("::")[0] for test in ids))
