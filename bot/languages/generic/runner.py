"""Adapters for any test command that reports in JUnit XML or TAP. It always runs every test."""

import asyncio
import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.languages.base.adapter import PathPatternAdapter, no_result
from bot.languages.base.junit import Case, unique_ids
from bot.languages.base.paths import join
from bot.languages.base.results import (
    NoResult,
    Result,
    Results,
    Selection,
    TimeLimits,
    is_under,
    with_exit_code,
)
from bot.languages.base.runner import Kind
from bot.languages.base.tap import read_tap
from bot.languages.base.trees import Diff, Tree
from bot.languages.generic.reports import fetch_cases, fetch_output, fresh_folder
from bot.workspace import Checkout
from sandbox.protocol import CommandResult as Finished

_SETTINGS = re.compile(
    r"phpunit\.(xml|xml\.dist|dist\.xml)|\.rspec|\.proverc|\.taprc|\.busted|.*\.runsettings"
    r"|junit-platform\.properties|pytest\.ini|\.mocharc\..*|nextest\.toml"
    r"|(jest|vitest|karma|playwright|ava)\.conf(ig)?\..*"
)
_RUNS_A_PACKAGE_SCRIPT = re.compile(r"\b(npm|pnpm|yarn|bun)\b")
_USED_AS_A_FOLDER = re.compile(r'REPROBOT_REPORT\}?"?/')


class _AnyCommand(PathPatternAdapter):
    # A report need not say which file a test is in, so no file is expected to yield tests.
    MODULES = r"(?!)"
    SUPPORT = (
        rf"{PathPatternAdapter.SUPPORT}|(^|/)t/|(^|/)test_[^/]*$|\.(t|bats)$"
        r"|([._-](test|spec)s?|[a-z\d]Tests?)\.\w+$"
    )
    BUILD = r"^Makefile$"

    def reads(self, path: str) -> bool:
        return path == join(self.folder, "package.json")

    def owns(self, name: str) -> bool:
        return not self.folder or is_under(name, self.folder)

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        for path in filter(self.owns, diff.paths):
            if _SETTINGS.fullmatch(posixpath.basename(path)):
                yield f"{path}: a test runner takes its settings from this file"
        manifest = join(self.folder, "package.json")
        if _RUNS_A_PACKAGE_SCRIPT.search(self._command) and (
            _scripts(diff.base, manifest) != _scripts(diff.fix, manifest)
        ):
            yield f"{manifest}: the test command runs what `scripts` says"

    def command(self, tests: Sequence[str] = ()) -> str:
        if tests and not any(map(self.owns, tests)):
            return ""
        return self.in_folder(self._manual_command)

    @property
    def _manual_command(self) -> str:
        return self._command

    def _results(
        self, cases: Sequence[Case], root: str, selection: Selection, ran: Finished
    ) -> Results:
        files = [self._file(case.file, root) for case in cases]
        ids = unique_ids(
            f"{file or self.folder or '.'}::{self.message(_name(case).replace(f'{root}/', ''))}"
            for case, file in zip(cases, files, strict=True)
        )
        tests = (
            Result(each, case.status, file, each, self._failure_message(case, root))
            for each, case, file in zip(ids, cases, files, strict=True)
        )
        whole = with_exit_code(
            Results.of(tests), ran.exit_code, self.folder, self.message(ran.output)
        )
        is_asked = selection.names is None or any(map(self.owns, selection.names))
        chosen = (test for test in whole.tests.values() if selection.covers(test.id))
        return Results.of(chosen, whole.load_errors if is_asked else ())

    def _failure_message(self, case: Case, root: str) -> str:
        text = "" if case.status == "passed" else case.message or case.output
        return self.message(text.replace(f"{root}/", ""))

    def _file(self, reported: str, root: str) -> str:
        """Return a reported file's path from the root. Empty if outside the suite's folder."""
        path = posixpath.relpath(posixpath.join(root, self.folder, reported), root)
        is_inside = reported and not path.startswith("..") and self.owns(path)
        return self.message(path) if is_inside else ""


class JUnit(_AnyCommand):
    """The adapter for a command that writes JUnit XML to `$REPROBOT_REPORT`, a file or folder."""

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        folder = await fresh_folder(checkout)
        env = {"REPROBOT_REPORT": f"{folder}/report.xml"}
        ran = await checkout.run(
            self._prepared, timeout=limits.suite, purpose=purpose, cwd=self.suite.path, env=env
        )
        if ran.timed_out:
            raise _too_slow("Its last output may name a test that hangs.", limits, ran)
        reports = await fetch_cases(checkout, folder, "*.xml", ran)
        if not reports:
            cause = f"the command exited with {ran.exit_code} and wrote no report"
            raise no_result(f"{cause} to $REPROBOT_REPORT.", ran)
        cases = [case for report in reports.values() for case in report]
        return await asyncio.to_thread(self._results, cases, checkout.root, selection, ran)

    @property
    def _prepared(self) -> str:
        needs_folder = _USED_AS_A_FOLDER.search(self._command)
        return f'mkdir "$REPROBOT_REPORT"; {self._command}' if needs_folder else self._command

    @property
    def _manual_command(self) -> str:
        return f'export REPROBOT_REPORT="$(mktemp -d)/report.xml" && {self._prepared}'


class Tap(_AnyCommand):
    """The adapter for a command that prints TAP."""

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        ran = await checkout.run(
            self._command, timeout=limits.suite, purpose=purpose, cwd=self.suite.path
        )
        output = await fetch_output(checkout, ran)
        try:
            cases = await asyncio.to_thread(read_tap, output)
        except NoResult as error:
            if ran.timed_out:
                raise _too_slow(f"By then, {error}", limits, ran) from None
            raise no_result(str(error), ran) from None
        if ran.timed_out:
            raise _too_slow("It may have had more tests to run.", limits, ran)
        return await asyncio.to_thread(self._results, cases, checkout.root, selection, ran)


def _too_slow(detail: str, limits: TimeLimits, ran: Finished) -> NoResult:
    """Build a timeout error. `timed_out` is unset, as this command cannot run a subset."""
    cause = f"the command ran out of time after {limits.suite:g} s (`test.timeout`). {detail}"
    return no_result(cause, replace(ran, timed_out=False))


def _name(case: Case) -> str:
    """Join a case's suite, class and name, dropping the parts that many runners repeat."""
    suite = "" if case.suite in case.classname else case.suite
    holders = (each for each in (suite, case.classname) if each and each != case.file)
    return "::".join((*holders, case.name))


def _scripts(tree: Tree, path: str) -> object:
    try:
        manifest = json.loads(tree.text(path))
    except (ValueError, RecursionError):
        return None
    return manifest.get("scripts") if isinstance(manifest, dict) else None
