"""Running the repository's own command with a shim first on PATH, and reading what it recorded.

The shim passes our options to the real tool. It is for runners that compile their tests.
"""

import io
import json
import secrets
import shlex
import zipfile
from abc import abstractmethod
from collections.abc import Sequence
from importlib.resources import files as package_files
from typing import ClassVar, TypeVar

from pydantic import BaseModel, ValidationError

from bot.languages.base.paths import folders_of
from bot.languages.base.reports.fetch import fetch_parsed, raise_if_timed_out
from bot.languages.base.results import (
    NoResult,
    Results,
    Selection,
    TimeLimits,
    filter_to_selection,
)
from bot.languages.base.runner import PathPatternAdapter
from bot.workspace import Checkout

_MAIN = """
import sys
from bot.languages.base.shim_guest import Orders
from {package} import guest
folder, role, *arguments = sys.argv[1:]
sys.exit(getattr(guest, role)(Orders(folder), arguments))
"""


class ShimRecord(BaseModel):
    """A line of the report. Each call of the tool's `test` lies between a `begin` and an `end`."""

    kind: str


R = TypeVar("R", bound=ShimRecord)


class Shimmed(PathPatternAdapter):
    TOOL: ClassVar[str]
    """The program to shim."""
    GUEST_PACKAGE: ClassVar[str]
    """The package whose `guest.py` has the functions `shim` and `run_tests`."""

    @abstractmethod
    def read(self, report: bytes) -> Results:
        """Parse the shim's report into results. Raises NoResult."""

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        folder = await self._install(checkout, selection, limits)
        ran = await checkout.run(
            f"PATH={shlex.quote(folder)}/bin:$PATH; {self.suite.command}",
            timeout=limits.suite,
            purpose=purpose,
            cwd=self.suite.path,
        )
        raise_if_timed_out(ran, limits)
        results = await fetch_parsed(checkout, f"{folder}/report.jsonl", ran, self.read)
        return filter_to_selection(results, selection)

    async def _install(self, checkout: Checkout, selection: Selection, limits: TimeLimits) -> str:
        sandbox = checkout.sandbox
        # A monorepo's suites share a sandbox.
        folder = f"{sandbox.home}/.reprobot/{self.TOOL}-{secrets.token_hex(4)}"
        names = None if selection.names is None else sorted(selection.names)
        orders = {"root": checkout.root, "seconds": limits.test, "names": names}
        await sandbox.write(f"{folder}/orders.json", json.dumps(orders).encode())
        await sandbox.write(f"{folder}/guest.zip", _archive(self.GUEST_PACKAGE))
        launchers = {f"{folder}/bin/{self.TOOL}": "shim", f"{folder}/watch": "run_tests"}
        for path, role in launchers.items():
            call = shlex.join(["python3", "-I", "-S", f"{folder}/guest.zip", folder, role])
            await sandbox.write(path, f'#!/bin/sh\nexec {call} "$@"\n'.encode())
        await sandbox.run(shlex.join(["chmod", "+x", *launchers]), timeout=60)
        return folder


def _archive(package: str) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("__main__.py", _MAIN.format(package=package))
        for name, script in ((__package__, "shim_guest.py"), (package, "guest.py")):
            path = f"{name.replace('.', '/')}/{script}"
            archive.writestr(path, (package_files(name) / script).read_bytes())
        for folder in {folder for path in archive.namelist() for folder in folders_of(path)}:
            archive.writestr(f"{folder}/__init__.py", "")
    return data.getvalue()


def read_calls(report: bytes, model: type[R]) -> Sequence[Sequence[R]]:
    """Parse a report into each call's records, from `begin` to `end`. Raises NoResult."""
    if not report.strip():
        raise NoResult("the report is empty.")
    if not report.endswith(b"\n"):
        raise NoResult("the report is cut short.")
    calls: list[list[R]] = []
    for number, line in enumerate(report.splitlines(), 1):
        try:
            record = model.model_validate_json(line)
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise NoResult(f"line {number} of the report is malformed: {problem}.") from None
        if record.kind == "begin":
            calls.append([])
        elif not calls:
            raise NoResult("the report lacks its beginning.")
        calls[-1].append(record)
    if any(call[-1].kind != "end" for call in calls):
        raise NoResult("the report is cut short, or two test commands ran at once.")
    return calls
