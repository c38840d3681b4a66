"""Fetching a command's reports and output from the sandbox."""

import asyncio
import io
import shlex
import tarfile

from bot.languages.base.adapter import fetch_report, no_result
from bot.languages.base.junit import Case, read_cases
from bot.languages.base.results import NoResult
from bot.text import printable
from bot.workspace import Checkout
from sandbox.protocol import CommandResult as Finished

_SECONDS = 120


async def fresh_folder(checkout: Checkout) -> str:
    """Create an empty folder outside the clone, so that no stale report is read as this run's."""
    folder = f"{checkout.sandbox.home}/.reprobot-reports"
    quoted = shlex.quote(folder)
    await checkout.sandbox.run(f"rm -rf {quoted} && mkdir {quoted}", timeout=_SECONDS)
    return folder


async def fetch_output(checkout: Checkout, ran: Finished) -> str:
    """Return the full output, unredacted, without colour or the clone's path. Raises NoResult."""
    data = await fetch_report(checkout, ran.log, ran)
    text = await asyncio.to_thread(printable, data.decode(errors="replace"))
    return text.replace(f"{checkout.root}/", "")


async def fetch_cases(
    checkout: Checkout, folder: str, pattern: str, ran: Finished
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
    data = await fetch_report(checkout, bundle, ran)
    try:
        return await asyncio.to_thread(_unpacked, data)
    except NoResult as error:
        raise no_result(str(error), ran) from None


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
