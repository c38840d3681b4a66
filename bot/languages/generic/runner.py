"""The adapters that serve any language: for JUnit XML, for TAP and for plain scripts."""

import asyncio
import posixpath
import re
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.languages.base.manifests import load_json, lookup
from bot.languages.base.paths import join
from bot.languages.base.reports.fetch import fetch_cases, fetch_output, fresh_folder, no_result
from bot.languages.base.reports.junit import Case
from bot.languages.base.reports.tap import read_tap
from bot.languages.base.results import (
    Cause,
    LoadError,
    NoResult,
    ReportedStatus,
    Result,
    Results,
    Selection,
    TimeLimits,
    is_under,
    unique_ids,
    with_exit_code,
)
from bot.languages.base.runner import Kind, PathPatternAdapter
from bot.languages.base.trees import Diff, Tree
from bot.workspace import Checkout
from sandbox.protocol import CommandResult

_SETTINGS = re.compile(
    r"phpunit\.(xml|xml\.dist|dist\.xml)|\.rspec|\.proverc|\.taprc|\.busted|.*\.runsettings"
    r"|junit-platform\.properties|pytest\.ini|\.mocharc\..*|nextest\.toml"
    r"|(jest|vitest|karma|playwright|ava)\.conf(ig)?\..*"
)
_RUNS_A_PACKAGE_SCRIPT = re.compile(r"\b(npm|pnpm|yarn|bun)\b")
_USED_AS_A_FOLDER = re.compile(r'REPROBOT_REPORT\}?"?/')

_FOLDER = "reproduce"
_STATUS: Mapping[int, ReportedStatus] = {0: "passed", 77: "skipped"}
_CANNOT_RUN = {126: "could not be run", 127: "was not found"}
_SECONDS = 60
# `missing || exit 1` would look like a failing test, and `! missing` like a passing one. A command
# missing from the project's own scripts may be the bug, so only the reproducer's are recorded.
_NOTE_MISSING_COMMANDS = f"""
command_not_found_handle() {{
  [[ /${{BASH_SOURCE[1]-}} == */{_FOLDER}/* ]] && echo "$1" >> "$REPROBOT_MISSING"
  echo "$1: command not found" >&2
  return 127
}}
export -f command_not_found_handle
"""


class _AnyCommand(PathPatternAdapter):
    """An adapter for any test command that writes a report. It always runs every test."""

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
            _package_scripts(diff.base, manifest) != _package_scripts(diff.fix, manifest)
        ):
            yield f"{manifest}: the test command runs what `scripts` says"

    def _results(
        self, cases: Sequence[Case], root: str, selection: Selection, ran: CommandResult
    ) -> Results:
        files = [self._file(case.file, root) for case in cases]
        ids = unique_ids(
            f"{file or self.folder or '.'}::{self.message(_name(case), root)}"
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
        return self.message(text, root)

    def _file(self, reported: str, root: str) -> str:
        """Return a reported file's path from the root. Empty if outside the suite's folder."""
        path = posixpath.relpath(posixpath.join(root, self.folder, reported), root)
        is_inside = reported and not path.startswith("..") and self.owns(path)
        return self.message(path) if is_inside else ""


class JUnit(_AnyCommand):
    """The adapter for a command that writes JUnit XML to `$REPROBOT_REPORT`, a file or folder."""

    def command(self, tests: Sequence[str] = ()) -> str:
        if tests and not any(map(self.owns, tests)):
            return ""
        export = 'export REPROBOT_REPORT="$(mktemp -d)/report.xml"'
        return self.in_folder(f"{export} && {self._prepared}")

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


def _too_slow(detail: str, limits: TimeLimits, ran: CommandResult) -> NoResult:
    """Build a timeout error. `timed_out` is unset, as this command cannot run a subset."""
    cause = f"the command ran out of time after {limits.suite:g} s (`test.timeout`). {detail}"
    return no_result(cause, replace(ran, timed_out=False))


def _name(case: Case) -> str:
    """Join a case's suite, class and name, dropping the parts that many runners repeat."""
    suite = "" if case.suite in case.classname else case.suite
    holders = (each for each in (suite, case.classname) if each and each != case.file)
    return "::".join((*holders, case.name))


def _package_scripts(tree: Tree, path: str) -> object:
    return lookup(load_json(tree.text(path)), "scripts")


class Script(PathPatternAdapter):
    """The adapter for a repository with no test suite: each `reproduce/*.sh` is a test."""

    MODULES = rf"^{_FOLDER}/[^/.][^/]*\.sh$"
    SUPPORT = rf"^{_FOLDER}/"
    BUILD = r"^(GNUmakefile|[Mm]akefile|meson\.build)$"

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        for path in diff.paths:
            entry = diff.fix.entries.get(path)
            if entry and not entry.is_file and self.kind(path) == "module":
                yield f"{path}: is a link, so the fix could change what it checks"

    def command(self, tests: Sequence[str] = ()) -> str:
        if tests:
            files = dict.fromkeys(test.partition("::")[0] for test in tests)
            ours = [self._inside(file) for file in files if self.kind(file) == "module"]
            commands = " && ".join(f"bash {shlex.quote(script)}" for script in ours)
            return self.in_folder(commands) if ours else ""
        build = self.env.get("REPROBOT_BUILD")
        built = f" The project is built in {build}/." if build else ""
        loop = f'for each in {_FOLDER}/*.sh; do bash "$each" || echo "FAILED: $each"; done'
        return (
            f"# No test suite: write {join(self.folder, _FOLDER)}/NAME.sh, with any files that it "
            f"needs beside it, to exit 1 while the problem is there and 0 once it is fixed.{built}"
            f"\n{self.in_folder(loop)}"
        )

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        if self.suite.command:
            raise NoResult(f"the `script` runner runs {_FOLDER}/*.sh and takes no `test.command`.")
        deadline = time.monotonic() + limits.suite
        outcomes = []
        for path in await self._scripts(checkout, selection):
            if time.monotonic() > deadline:
                cause = f"the scripts ran out of time after {limits.suite:g} s, before {path}."
                raise NoResult(cause, timed_out=True)
            outcomes.append(await self._run_one(checkout, path, limits.test, purpose))
        return Results.of(
            (each for each in outcomes if isinstance(each, Result)),
            (each for each in outcomes if isinstance(each, LoadError)),
        )

    async def _scripts(self, checkout: Checkout, selection: Selection) -> list[str]:
        listing = await checkout.sandbox.run(
            f'for each in {_FOLDER}/*.sh; do [ -f "$each" ] && printf "%s//" "$each"; done',
            cwd=posixpath.join(checkout.root, self.folder),
            timeout=_SECONDS,
        )
        if listing.omitted:
            raise NoResult(f"{_FOLDER}/ has too many scripts to list.")
        paths = sorted(join(self.folder, each) for each in listing.output.split("//")[:-1])
        return [path for path in paths if selection.covers(_script_id(path))]

    async def _run_one(
        self, checkout: Checkout, path: str, seconds: float, purpose: str
    ) -> Result | LoadError:
        script, folder = shlex.quote(self._inside(path)), posixpath.join(checkout.root, self.folder)
        parsed = await checkout.sandbox.run(
            f"bash -O extglob -n {script}", cwd=folder, timeout=_SECONDS
        )
        if parsed.exit_code:
            return self._error(path, "syntax", parsed.output)
        scratch = await fresh_folder(checkout)
        await checkout.sandbox.write(f"{scratch}/start.sh", _NOTE_MISSING_COMMANDS.encode())
        await checkout.sandbox.write(f"{scratch}/missing", b"")
        ran = await checkout.run(
            f"bash {script}",
            timeout=seconds,
            purpose=purpose,
            cwd=self.suite.path,
            env={"BASH_ENV": f"{scratch}/start.sh", "REPROBOT_MISSING": f"{scratch}/missing"},
        )
        if missing := await _first_line(checkout, f"{scratch}/missing"):
            return self._error(path, "other", f"{missing}: command not found")
        if how := _CANNOT_RUN.get(ran.exit_code):
            return self._error(path, "other", f"A command {how}.\n{ran.output}")
        status = _STATUS.get(ran.exit_code, "failed")
        message = "" if status == "passed" else self.message(_describe_exit(ran, seconds))
        return Result(_script_id(path), status, path, _script_id(path), message)

    def _error(self, path: str, cause: Cause, text: str) -> LoadError:
        return LoadError(path, f"{path}::", path, cause, self.message(text))

    def _inside(self, path: str) -> str:
        return path.removeprefix(f"{self.folder}/")


def _script_id(path: str) -> str:
    return f"{path}::{posixpath.basename(path).removesuffix('.sh')}"


def _describe_exit(ran: CommandResult, seconds: float) -> str:
    how = f"Timed out after {seconds:g} s" if ran.timed_out else f"Exited with {ran.exit_code}"
    return f"{ran.output.strip()}\n{how}."


async def _first_line(checkout: Checkout, path: str) -> str:
    try:
        data = await checkout.sandbox.read(path, limit=200)
    except OSError as error:
        raise NoResult(f"the script removed {path}: {error.strerror or error}.") from None
    return data.decode(errors="replace").partition("\n")[0]
