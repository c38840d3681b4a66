"""The adapter for a repository with no test suite: each `reproduce/*.sh` is a test."""

import posixpath
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence

from bot.languages.base.adapter import PathPatternAdapter
from bot.languages.base.paths import join
from bot.languages.base.results import (
    Cause,
    LoadError,
    NoResult,
    ReportedStatus,
    Result,
    Results,
    Selection,
    TimeLimits,
)
from bot.languages.base.runner import Kind
from bot.languages.base.trees import Diff
from bot.languages.generic.reports import fresh_folder
from bot.workspace import Checkout
from sandbox.protocol import CommandResult as Finished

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


class Script(PathPatternAdapter):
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
        return [path for path in paths if selection.covers(_id(path))]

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
        return Result(_id(path), status, path, _id(path), message)

    def _error(self, path: str, cause: Cause, text: str) -> LoadError:
        return LoadError(path, f"{path}::", path, cause, self.message(text))

    def _inside(self, path: str) -> str:
        return path.removeprefix(f"{self.folder}/")


def _id(path: str) -> str:
    return f"{path}::{posixpath.basename(path).removesuffix('.sh')}"


def _describe_exit(ran: Finished, seconds: float) -> str:
    how = f"Timed out after {seconds:g} s" if ran.timed_out else f"Exited with {ran.exit_code}"
    return f"{ran.output.strip()}\n{how}."


async def _first_line(checkout: Checkout, path: str) -> str:
    try:
        data = await checkout.sandbox.read(path, limit=200)
    except OSError as error:
        raise NoResult(f"the script removed {path}: {error.strerror or error}.") from None
    return data.decode(errors="replace").partition("\n")[0]
