"""Running a unittest suite by the repository's own command, with our plugin injected."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files

from bot.languages.base.runner import Kind
from bot.languages.base.trees import Diff, Tree
from bot.languages.python.layout import PythonLayout
from bot.languages.python.runner import IDS_IN_A_COMMAND, PythonRunner
from bot.languages.python.unittest import tampering
from bot.workspace import Checkout

_DIRECT = re.compile(r"[^;&|<>\n]*(-m unittest|manage\.py test|django(-admin)? test)[^;&|<>\n]*")
_PATTERN = re.compile(r"""\s(?:-p|--pattern)[ =]*["']?([^\s"']+\.py)""")


class Unittest(PythonRunner):
    NAME = "unittest"
    DEFAULT_COMMAND = "python -m unittest"

    def _objections(self, diff: Diff, before: PythonLayout, after: PythonLayout) -> Iterator[str]:
        return tampering.tampering_in(diff)

    def _command_for(self, tests: Sequence[str]) -> str:
        """Select tests with `-k`, since a module's name depends on where discovery starts."""
        names = [test.split("::")[1:] for test in tests]
        if not _DIRECT.fullmatch(self._command) or any(len(name) != 2 for name in names):
            return self._command
        patterns = {f"*.{owner}.{method.partition('[')[0]}": None for owner, method in names}
        if len(patterns) > IDS_IN_A_COMMAND:
            patterns = {f"*.{owner}.*": None for owner, _ in names}
        return " ".join([self._command, *(f"-k {shlex.quote(each)}" for each in patterns)])

    async def _install_plugin(self, checkout: Checkout, folder: str) -> Mapping[str, str]:
        plugin = files(__package__).joinpath("plugin.py").read_bytes()
        await checkout.sandbox.write(f"{folder}/sitecustomize.py", plugin)
        return {}

    def _layout(self, tree: Tree, base: Tree) -> PythonLayout:
        patterns = tuple(_PATTERN.findall(self._command)) or ("test*.py",)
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
