"""Telling a person who is waiting how far a long command has got."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from bot.redaction import masked
from bot.store import RunContext
from bot.text import decode, printable
from sandbox.protocol import Sandbox, SandboxError

EVERY_SECONDS: float = 10
_LOG_BYTES = 2_000_000


@asynccontextmanager
async def reporting(sandbox: Sandbox, purpose: str, run_context: RunContext) -> AsyncIterator[str]:
    """Yield a path for a command's log, and report its last line at intervals until the block ends.

    The path is empty if nobody is waiting.
    """
    if not (purpose and (show := run_context.on_progress)):
        yield ""
        return
    log, began = f"{sandbox.home}/.reprobot/logs/{secrets.token_hex(4)}.log", time.monotonic()

    async def report() -> None:
        while True:
            await asyncio.sleep(EVERY_SECONDS)
            line = ""
            with suppress(OSError, SandboxError):  # the command itself will report a lost sandbox
                if len(output := await sandbox.read(log, limit=_LOG_BYTES)) < _LOG_BYTES:
                    text = run_context.redact(printable(decode(output)))
                    line = masked(text.rstrip().rpartition("\n")[2])
            show(purpose, time.monotonic() - began, " ".join(line.split()))

    reporter = asyncio.create_task(report())
    try:
        yield log
    finally:
        reporter.cancel()
        await asyncio.wait([reporter])
