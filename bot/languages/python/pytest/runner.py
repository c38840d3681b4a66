"""Running a pytest suite by the repository's own command, with our plugin injected."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib.resources import files

from bot.languages.base.paths import join
from bot.languages.base.trees import Diff, Tree
from bot.languages.python.layout import PythonLayout
from bot.languages.python.pytest import settings, tampering
from bot.languages.python.runner import IDS_IN_A_COMMAND, PythonRunner
from bot.workspace import Checkout, expand

_DEFAULT_PATTERNS = ("test_*.py", "*_test.py")
_DIRECT = re.compile(r"[^;&|<>\n]*\b(pytest|py\.test)( [^;&|<>\n]*)?")


class Pytest(PythonRunner):
    NAME = "pytest"
    DEFAULT_COMMAND = "python -m pytest"

    def with_tests_of(
        self, host: Tree, donor: Tree, paths: Collection[str], *, is_forward: bool
    ) -> Mapping[str, bytes]:
        """Give base the fix's markers."""
        ours = [p for p in paths if is_forward and posixpath.basename(p) in settings.FILES]
        edited = {p: settings.with_markers(p, host.data(p), donor.data(p)) for p in ours}
        return {path: data for path, data in edited.items() if path in donor and data is not None}

    def _objections(self, diff: Diff, before: PythonLayout, after: PythonLayout) -> Iterator[str]:
        command = f"{self._command} {self.env.get('PYTEST_ADDOPTS', '')}"
        return tampering.tampering_in(diff, before, after, self.folder, command)

    def _command_for(self, tests: Sequence[str]) -> str:
        if not _DIRECT.fullmatch(self._command):
            return self._command
        return f"{self._command} {shlex.join(_abridged(tests))}"

    async def _install_plugin(self, checkout: Checkout, folder: str) -> Mapping[str, str]:
        """Install the plugin through the environment, which reaches pytest even in a script."""
        sandbox = checkout.sandbox
        plugin = files(__package__).joinpath("plugin.py").read_bytes()
        await sandbox.write(f"{folder}/{tampering.PLUGIN}.py", plugin)
        own = expand(self.env, home=sandbox.home, path="")
        venv = own.get("VIRTUAL_ENV", "")
        if venv.startswith(f"{sandbox.home}/") and not _DIRECT.fullmatch(self._command):
            # A script may replace PYTHONPATH where that cannot be seen.
            site = f"{shlex.quote(venv)}/lib/*/site-packages"
            await sandbox.run(f"cp {shlex.quote(folder)}/*.py {site}", timeout=60)
        return {
            "PYTEST_PLUGINS": ",".join(filter(None, [tampering.PLUGIN, own.get("PYTEST_PLUGINS")]))
        }

    def _layout(self, tree: Tree, base: Tree) -> PythonLayout:
        root, found = settings.in_effect(base, self.folder)
        searched = tuple(join(root, path) for path in found.get("testpaths", ()))
        return PythonLayout(
            tree,
            patterns=found.get("python_files", _DEFAULT_PATTERNS),
            searched=() if "" in searched else searched,
            declared=self.suite.paths,
        )


def _abridged(ids: Sequence[str]) -> Sequence[str]:
    """Shorten a list of ids that is hard to read to their functions, or else their files."""
    if len(ids) <= IDS_IN_A_COMMAND and not any("'" in test for test in ids):
        return ids
    functions = dict.fromkeys(re.sub(r"(::[^\[]*)\[.*", r"\1", test) for test in ids)
    if len(functions) <= IDS_IN_A_COMMAND:
        return list(functions)
    return list(dict.fromkeys(test.partition("::")[0] for test in ids))
