"""Fetching a test command's reports from the sandbox, or saying why it gave no result."""

import asyncio
import io
import shlex
import tarfile
from collections.abc import Callable
from typing import TypeVar

from bot.languages.base.reports.junit import Case, read_cases
from bot.languages.base.results import REPORT_BYTES, NoResult, TimeLimits
from bot.text import clip, printable
from bot.workspace import Checkout
from sandbox.protocol import CommandResult

_SECONDS = 120
_T = TypeVar("_T")


async def fresh_folder(checkout: Checkout) -> str:
    """Create an empty folder outside the clone, so that no stale report is read as this run's."""
    folder = f"{checkout.sandbox.home}/.reprobot-reports"
    quoted = shlex.quote(folder)
    await checkout.sandbox.run(f"rm -rf {quoted} && mkdir {quoted}", timeout=_SECONDS)
    return folder


async def fetch_report(checkout: Checkout, path: str, ran: CommandResult) -> bytes:
    """Read a report from the sandbox. Raise NoResult if it is missing, unreadable or too big."""
    try:
        data = await checkout.sandbox.read(path, limit=REPORT_BYTES + 1)
    except FileNotFoundError:
        how = "ran out of time" if ran.timed_out else f"exited with {ran.exit_code}"
        raise no_result(f"the command {how} and wrote no report.", ran) from None
    except OSError as error:
        raise no_result(f"the report cannot be read: {error.strerror or error}.", ran) from None
    if len(data) > REPORT_BYTES:
        raise no_result(f"the report is over {REPORT_BYTES // 1_000_000} MB.", ran)
    return data


async def fetch_parsed(
    checkout: Checkout, path: str, ran: CommandResult, parse: Callable[[bytes], _T]
) -> _T:
    """Read a report and parse it in a thread. Raises NoResult, with what the command printed."""
    data = await fetch_report(checkout, path, ran)
    try:
        return await asyncio.to_thread(parse, data)
    except NoResult as error:
        raise no_result(str(error), ran) from None


async def fetch_output(checkout: Checkout, ran: CommandResult) -> str:
    """Return the full output, unredacted, without colour or the clone's path. Raises NoResult."""
    data = await fetch_report(checkout, ran.log, ran)
    text = await asyncio.to_thread(printable, data.decode(errors="replace"))
    return text.replace(f"{checkout.root}/", "")


async def fetch_cases(
    checkout: Checkout, folder: str, pattern: str, ran: CommandResult
) -> dict[str, list[Case]]:
    """Fetch and parse the reports in `folder` that match a glob, in one go. Raises NoResult."""
    bundle = f"{checkout.sandbox.home}/.reprobot-reports.tar"
    packed = await checkout.sandbox.run(
        f"set -o pipefail; find . -type f -path {shlex.quote(pattern)} -print0"
        f" | tar --null --hard-dereference -T - -cf {shlex.quote(bundle)}",
        cwd=folder,
        timeout=_SECONDS,
    )
    if packed.exit_code:
        raise no_result("the reports could not be gathered.", packed)
    return await fetch_parsed(checkout, bundle, ran, _unpacked)


def _unpacked(bundle: bytes) -> dict[str, list[Case]]:
    reports = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(bundle), mode="r:") as archive:
            for member in archive:
                if member.type == tarfile.REGTYPE and not member.issparse():
                    end = member.offset_data + member.size
                    reports[member.name.removeprefix("./")] = bundle[member.offset_data : end]
    except tarfile.TarError as error:
        raise NoResult(f"the reports could not be unpacked: {error}.") from None
    return {path: _cases(path, reports[path]) for path in sorted(reports)}


def _cases(path: str, data: bytes) -> list[Case]:
    try:
        return read_cases(data)
    except NoResult as error:
        raise NoResult(f"{path}: {error}") from None


def no_result(cause: str, ran: CommandResult) -> NoResult:
    """Build the error for a command that gave no result, with what it printed."""
    output = clip(ran.output.strip(), 2_000) or "(nothing)"
    return NoResult(f"{cause} The command printed:\n{output}", timed_out=ran.timed_out)


def raise_if_timed_out(ran: CommandResult, limits: TimeLimits) -> None:
    if ran.timed_out:
        raise no_result(f"the tests took more than {limits.suite:g} seconds.", ran)
