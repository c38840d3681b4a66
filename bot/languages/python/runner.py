"""Running a Python suite with the repository's own command, plus our plugin."""

import asyncio
import json
import posixpath
import re
import shlex
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib.resources import files
from typing import ClassVar

from bot.languages.base.paths import join
from bot.languages.base.results import REPORT_BYTES, NoResult, Results, Selection, TimeLimits
from bot.languages.base.runner import Kind, Runner
from bot.languages.base.trees import Diff, Tree
from bot.languages.python import fix_in_tests, pytest_settings, tampering
from bot.languages.python.additions import added_code
from bot.languages.python.layout import PythonLayout
from bot.languages.python.report import read_report
from bot.text import clip
from bot.workspace import Checkout, expand
from sandbox.protocol import CommandResult

_IDS_IN_A_COMMAND = 5

_PYTEST_PATTERNS = ("test_*.py", "*_test.py")
_DIRECT_PYTEST = re.compile(r"[^;&|<>\n]*\b(pytest|py\.test)( [^;&|<>\n]*)?")

_DIRECT_UNITTEST = re.compile(
    r"[^;&|<>\n]*(-m unittest|manage\.py test|django(-admin)? test)[^;&|<>\n]*"
)
_UNITTEST_PATTERN = re.compile(r"""\s(?:-p|--pattern)[ =]*["']?([^\s"']+\.py)""")


class _Python(Runner):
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

    def reach(self, diff: Diff, path: str) -> str:
        added = added_code(diff.base.data(path), diff.fix.data(path))
        return "" if added is None or self.may_leak(added) else path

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
        await sandbox.write(f"{folder}/orders.json", json.dumps(orders).encode())
        await sandbox.write(f"{folder}/{tampering.RECORDER}.py", _guest("recorder.py"))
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


def _guest(script: str) -> bytes:
    return files(__package__).joinpath("guest", script).read_bytes()


class Pytest(_Python):
    NAME = "pytest"
    DEFAULT_COMMAND = "python -m pytest"

    def with_tests_of(
        self, host: Tree, donor: Tree, paths: Collection[str], *, is_forward: bool
    ) -> Mapping[str, bytes]:
        """Give base the fix's markers."""
        ours = [p for p in paths if is_forward and posixpath.basename(p) in pytest_settings.FILES]
        edited = {p: pytest_settings.with_markers(p, host.data(p), donor.data(p)) for p in ours}
        return {path: data for path, data in edited.items() if path in donor and data is not None}

    def _objections(self, diff: Diff, before: PythonLayout, after: PythonLayout) -> Iterator[str]:
        command = f"{self._command} {self.env.get('PYTEST_ADDOPTS', '')}"
        return tampering.with_pytest(diff, before, after, self.folder, command)

    def _command_for(self, tests: Sequence[str]) -> str:
        if not _DIRECT_PYTEST.fullmatch(self._command):
            return self._command
        return f"{self._command} {shlex.join(_abridged(tests))}"

    async def _install_plugin(self, checkout: Checkout, folder: str) -> Mapping[str, str]:
        """Install the plugin through the environment, which reaches pytest even in a script."""
        sandbox = checkout.sandbox
        await sandbox.write(f"{folder}/{tampering.PYTEST_PLUGIN}.py", _guest("pytest_plugin.py"))
        own = expand(self.env, home=sandbox.home, path="")
        venv = own.get("VIRTUAL_ENV", "")
        if venv.startswith(f"{sandbox.home}/") and not _DIRECT_PYTEST.fullmatch(self._command):
            # A script may replace PYTHONPATH where that cannot be seen.
            site = f"{shlex.quote(venv)}/lib/*/site-packages"
            await sandbox.run(f"cp {shlex.quote(folder)}/*.py {site}", timeout=60)
        return {
            "PYTEST_PLUGINS": ",".join(
                filter(None, [tampering.PYTEST_PLUGIN, own.get("PYTEST_PLUGINS")])
            )
        }

    def _layout(self, tree: Tree, base: Tree) -> PythonLayout:
        root, found = pytest_settings.in_effect(base, self.folder)
        searched = tuple(join(root, path) for path in found.get("testpaths", ()))
        return PythonLayout(
            tree,
            patterns=found.get("python_files", _PYTEST_PATTERNS),
            searched=() if "" in searched else searched,
            declared=self.suite.paths,
        )


def _abridged(ids: Sequence[str]) -> Sequence[str]:
    """Shorten a list of ids that is hard to read to their functions, or else their files."""
    if len(ids) <= _IDS_IN_A_COMMAND and not any("'" in test for test in ids):
        return ids
    functions = dict.fromkeys(re.sub(r"(::[^\[]*)\[.*", r"\1", test) for test in ids)
    if len(functions) <= _IDS_IN_A_COMMAND:
        return list(functions)
    return list(dict.fromkeys(test.partition("::")[0] for test in ids))


class Unittest(_Python):
    NAME = "unittest"
    DEFAULT_COMMAND = "python -m unittest"

    def _objections(self, diff: Diff, before: PythonLayout, after: PythonLayout) -> Iterator[str]:
        return tampering.with_unittest(diff)

    def _command_for(self, tests: Sequence[str]) -> str:
        """Select tests with `-k`, since a module's name depends on where discovery starts."""
        names = [test.split("::")[1:] for test in tests]
        if not _DIRECT_UNITTEST.fullmatch(self._command) or any(len(name) != 2 for name in names):
            return self._command
        patterns = {f"*.{owner}.{method.partition('[')[0]}": None for owner, method in names}
        if len(patterns) > _IDS_IN_A_COMMAND:
            patterns = {f"*.{owner}.*": None for owner, _ in names}
        return " ".join([self._command, *(f"-k {shlex.quote(each)}" for each in patterns)])

    async def _install_plugin(self, checkout: Checkout, folder: str) -> Mapping[str, str]:
        await checkout.sandbox.write(f"{folder}/sitecustomize.py", _guest("unittest_plugin.py"))
        return {}

    def _layout(self, tree: Tree, base: Tree) -> PythonLayout:
        patterns = tuple(_UNITTEST_PATTERN.findall(self._command)) or ("test*.py",)
        return PythonLayout(tree, patterns, searched=(), declared=self.suite.paths)


class Django(Unittest):
    NAME = "Django"
    DEFAULT_COMMAND = "python manage.py test"

    def classify(self, diff: Diff) -> dict[str, Kind]:
        """Class new test-only fixtures as support. Apps keep them beside those that they ship."""
        kinds = super().classify(diff)
        _, after = self._layouts(diff)
        for path in diff.paths:
            if path not in diff.base and _is_fixture_for_tests(after, path):
                kinds[path] = "support"
        return kinds


def _is_fixture_for_tests(layout: PythonLayout, path: str) -> bool:
    if "fixtures" not in path.split("/")[:-1] or path.endswith(".py"):
        return False
    stem = re.escape(posixpath.basename(path).partition(".")[0])
    name = re.compile(rf"""["'/]{stem}(\.\w+)*["']""")
    python = (each for each in layout.tree.entries if each.endswith(".py"))
    users = [each for each in python if name.search(layout.tree.text(each))]
    return bool(users) and all(map(layout.looks_like_test_code, users))
