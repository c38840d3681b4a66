"""The adapter for PHPUnit."""

import asyncio
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from bot.languages.base.paths import stem
from bot.languages.base.reports.fetch import (
    fetch_output,
    fetch_parsed,
    fetch_report,
    fresh_folder,
    raise_if_timed_out,
)
from bot.languages.base.reports.junit import read_cases
from bot.languages.base.results import (
    NoResult,
    Results,
    Selection,
    TimeLimits,
    filter_to_selection,
    with_exit_code,
)
from bot.languages.base.runner import Kind, PathPatternAdapter
from bot.languages.base.trees import Diff
from bot.languages.php import recipe, tampering
from bot.languages.php.report import fatal_error, read_results
from bot.workspace import Checkout

_LONGEST_FILTER = 10_000
# PHPUnit 10 warns of an option that is given twice.
_OUR_OPTIONS = re.compile(r" (--no-coverage|--log-junit[ =]\S+|--stop-on-\w+)(?!\S)")
_THROUGH_COMPOSER = re.compile(r"\bcomposer (?!.* --(\s|$))[^;&|]*$")


class PHPUnit(PathPatternAdapter):
    DEFAULT_COMMAND = "vendor/bin/phpunit"
    MODULES = recipe.MODULES
    SUPPORT = f"^{recipe.TEST_FOLDERS}"

    def reads(self, path: str) -> bool:
        return path.endswith((".php", recipe.MANIFEST)) and "/vendor/" not in f"/{path}"

    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        kinds = dict(super().classify(diff))
        modules = (path for path, kind in kinds.items() if kind == "module")
        bases = [path for path in modules if re.search(r"(?m)^abstract class", diff.fix.text(path))]
        return kinds | dict.fromkeys(bases, "support")

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        return tampering.tampering_in(diff, kinds, filter(self.owns, diff.paths), self._command)

    def _command_for(self, tests: Sequence[str]) -> str:
        return _with_options(self._command, _filter(tests))

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        scratch = await fresh_folder(checkout)
        report, listing = f"{scratch}/report.xml", f"{scratch}/files"
        options = ["--no-coverage", "--log-junit", report, *_filter(selection.names or ())]
        ran = await checkout.run(
            _with_options(_OUR_OPTIONS.sub("", self._command), options),
            after=f"git ls-files -z --full-name '*.php' >{shlex.quote(listing)}\n",
            timeout=limits.suite,
            purpose=purpose,
            cwd=self.suite.path,
        )
        raise_if_timed_out(ran, limits)
        clean = partial(self.message, root=checkout.root)

        output = await fetch_output(checkout, ran)
        try:
            cases = await fetch_parsed(checkout, report, ran, read_cases)
        except NoResult:
            if error := fatal_error(output, self.folder, clean):
                return Results.of((), [error])
            if "No tests executed" in output:
                return Results()
            raise
        files = (await fetch_report(checkout, listing, ran)).decode(errors="replace").split("\0")
        results = await asyncio.to_thread(read_results, cases, output, files, clean)
        results = with_exit_code(results, ran.exit_code, self.folder, clean(ran.output))
        return filter_to_selection(results, selection)


def _with_options(command: str, options: Sequence[str]) -> str:
    separator = ["--"] if options and _THROUGH_COMPOSER.search(command) else []
    return f"{command} {shlex.join([*separator, *options])}".strip()


def _filter(names: Iterable[str]) -> list[str]:
    """Return the options that select these tests' classes, whole: a test may depend on another."""
    classes = set()
    for name in names:
        file, *inner = name.partition("[")[0].split("::")
        if posixpath.splitext(file)[1] != ".php":
            return []
        classes.add(re.escape(inner[0] if inner[1:] else stem(file)))
    pattern = "|".join(sorted(classes))
    return ["--filter", f"/({pattern})::/"] if 0 < len(pattern) < _LONGEST_FILTER else []
