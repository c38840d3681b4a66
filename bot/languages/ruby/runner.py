"""Running a Ruby suite with any command, and with our recorder loaded into each Ruby process."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.resources import files as package_files

from bot.languages.base.reports.fetch import (
    fetch_parsed,
    fresh_folder,
    raise_if_timed_out,
)
from bot.languages.base.results import (
    NoResult,
    Results,
    Selection,
    TimeLimits,
    filter_to_selection,
    with_exit_code,
)
from bot.languages.base.runner import Kind, PathPatternAdapter
from bot.languages.base.trees import Diff, Tree
from bot.languages.ruby import recipe, tampering
from bot.languages.ruby.report import read_report
from bot.workspace import Checkout

# Not a thread of the recorder's, since some tests count, join or kill every thread.
_WATCHDOG = r"""
while sleep 1 && kill -0 "$3"; do
  last=$(tail -n 1 "$1")
  [[ $last == "$seen" ]] || seen=$last SECONDS=0
  if [[ $last =~ ^.\"event\":\"started\",\"pid\":\"([0-9]+) ]] && ((SECONDS > $2)); then
    echo "{\"event\":\"stalled\",\"message\":\"The test was stopped after $2 seconds.\"}" >>"$1"
    kill -9 "${BASH_REMATCH[1]}"
  fi
done
"""
_HOLDS_TESTS = re.compile(
    r"(?m)^\s*(def test|(RSpec\.)?(describe|context|feature|test|it|should)\b|class \S+ *<.*Test)"
)


class TestClasses(PathPatternAdapter):
    """The adapter for minitest and test-unit."""

    MODULES = recipe.MODULES
    SUPPORT = r"^(?!(lib|app)/)((.*/)?(tests?|specs?)/|.*_(test|spec)\.rb$)"
    BUILD = r"^Rakefile$"

    def reads(self, path: str) -> bool:
        return path.endswith(".rb") and self.owns(path)

    def test_modules(self, tree: Tree) -> Iterator[str]:
        return (p for p in super().test_modules(tree) if _HOLDS_TESTS.search(tree.text(p)))

    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        kinds = dict(super().classify(diff))
        modules = (path for path, kind in kinds.items() if kind == "module")
        helpers = [path for path in modules if not _HOLDS_TESTS.search(diff.fix.text(path))]
        return kinds | dict.fromkeys(helpers, "support")

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        return tampering.tampering_in(diff, kinds, filter(self.owns, diff.paths), self._command)

    def _command_for(self, tests: Sequence[str]) -> str:
        files = list(dict.fromkeys(test.partition("::")[0] for test in tests))
        start, loader, _ = self._command.partition(recipe.LOADER)
        if not all(re.search(self.MODULES, file) for file in files):
            return self._command
        if loader:
            globs = [re.sub(r"[][\\*?{},]", r"\\\g<0>", file) for file in files]
            return f"{start}{loader} {shlex.quote(recipe.any_of(globs))}"
        takes_files = self._command.endswith(("rspec", "rails test"))
        return f"{self._command} {shlex.join(files)}" if takes_files else self._command

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        scratch = await fresh_folder(checkout)
        report, inside = f"{scratch}/report.jsonl", f"{self.folder}/".lstrip("/")
        lists = ("\n".join(sorted(each or ())) for each in (selection.names, selection.done))
        files = {
            "orders": "\0".join([checkout.root, inside, self.MODULES, *lists]),
            "recorder.rb": package_files(__package__).joinpath("recorder.rb").read_text(),
            "watchdog": _WATCHDOG,
        }
        for name, text in files.items():
            await checkout.sandbox.write(f"{scratch}/{name}", text.encode(errors="replace"))
        watch = shlex.join(["bash", f"{scratch}/watchdog", report, f"{limits.test:.0f}"])
        ran = await checkout.run(
            self._command,
            after=f"{watch} $$ >/dev/null 2>&1 &\n"
            f'export RUBYOPT={shlex.quote(f"-r{scratch}/recorder")}" $RUBYOPT"\n',
            timeout=limits.suite,
            purpose=purpose,
            cwd=self.suite.path,
            # One test at a time, so that a hang or crash is blamed on the right one.
            env={"MT_CPU": "1", "PARALLEL_WORKERS": "1"},
        )
        raise_if_timed_out(ran, limits)
        clean = partial(self.message, root=checkout.root)

        def parse(data: bytes) -> Results:
            # With none of its tests selected, a suite may still fail, as for too little coverage.
            if ran.exit_code and not data:
                raise NoResult(f"the command exited with {ran.exit_code} and ran no test.")
            return read_report(data, self.folder, clean)

        results = await fetch_parsed(checkout, report, ran, parse)
        results = with_exit_code(results, ran.exit_code, self.folder, clean(ran.output))
        return filter_to_selection(results, selection)


class RSpec(TestClasses):
    MODULES = rf"^(?=.*_spec\.rb$){recipe.MODULES.removeprefix('^')}"
