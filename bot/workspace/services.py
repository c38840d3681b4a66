"""Starting something that the tests need, such as a database, and waiting until it is ready."""

import asyncio
import shlex
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from bot.config import PATHS, Service
from bot.text import clip
from sandbox.protocol import CommandResult

READY_SECONDS: float = 120
_PROBE_SECONDS = 20
_PAUSE = 0.2
_MAKE_FOLDER = (
    'd=$(mktemp -d "${TMPDIR:-/tmp}/service.XXXXXX") && mkdir "$d/data" && : >"$d/log" && echo "$d"'
)

Execute = Callable[[str, float], Awaitable[CommandResult]]
"""A function that runs a script with a timeout in seconds."""


async def start(service: Service, execute: Execute) -> CommandResult:
    """Start a service and return its output. The exit code is 0 only if it became ready."""
    began = time.monotonic()
    made = await execute(_MAKE_FOLDER, _PROBE_SECONDS)
    if made.exit_code:
        return _failed(service, "has no folder for its data", made)
    folder = shlex.quote(made.output.strip().splitlines()[-1])

    async def run(script: str) -> CommandResult:
        return await execute(f"export SERVICE_DATA={folder}/data\n{script}", _PROBE_SECONDS)

    if service.ready and not (await run(service.ready)).exit_code:
        problem = (
            "passes its `ready` check before it is started. Either that check cannot fail, or "
            "another server is in its place, whose data would not be fresh"
        )
        return _failed(service, problem, replace(made, output=""))
    command = f"bash -ec {shlex.quote(service.start)}"
    await run(f"({command}; echo $? >{folder}/exit) >>{folder}/log 2>&1 &")
    problem = await _wait(service, run, f"cat {folder}/exit 2>/dev/null")
    log = await run(f"tail -c 20000 {folder}/log")
    result = replace(log, exit_code=0, seconds=time.monotonic() - began)
    return _failed(service, problem, result) if problem else result


async def _wait(
    service: Service, run: Callable[[str], Awaitable[CommandResult]], ending: str
) -> str:
    """Wait until the service is ready, and return the problem, if any.

    `ending` is a command that prints the exit code of `start`, once it has one.
    """
    deadline = time.monotonic() + READY_SECONDS
    while True:
        probe = await run(service.ready) if service.ready else None
        code = (await run(ending)).output.strip()
        if code not in ("", "0"):
            return f"exited with {code}"
        if probe.exit_code == 0 if probe else code == "0":
            return ""
        if time.monotonic() >= deadline:
            break
        await asyncio.sleep(_PAUSE)
    if not probe:
        return f"has not returned in {READY_SECONDS:g} s. One that keeps running needs `ready`"
    answer = clip(probe.output.strip(), 300) or f"exit code {probe.exit_code}"
    return f"was not ready in {READY_SECONDS:g} s (`{clip(service.ready or '', 200)}`: {answer})"


def _failed(service: Service, problem: str, result: CommandResult) -> CommandResult:
    heading = f"The service `{clip(service.start.strip(), 300)}` {problem}."
    printed = f"\nIt printed:\n{result.output}" if result.output.strip() else ""
    output = f"{heading} Fix it under `services` in {PATHS[0]}.{printed}"
    return replace(result, exit_code=1, timed_out=False, output=output)
