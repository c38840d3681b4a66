"""Command execution as envd does it, quirks included.

A command's exit is reported only once both of its pipes have closed. A timeout kills the top
process but not its children. The command keeps running when the client disconnects.
"""

import asyncio
import base64
import secrets
import shlex
from collections.abc import AsyncIterator
from typing import Any

from sandbox import CommandResult
from standins.e2b.vm import MAX_LIFETIME_SECONDS, VM

_LONGEST_ARGUMENT = 128 * 1024
_LARGEST_OUTPUT = 1 << 30
_EVENT_BYTES = 32 * 1024

_RUN = """
{{ (echo $BASHPID >{0}.pid; exec {1} 2>&3 3>&-) | cat >{0}.stdout; exit $PIPESTATUS; }} \
    3>&1 2>/dev/null | cat >{0}.stderr
code=$PIPESTATUS
"""
_KILL = "kill -KILL $(<{0}.pid) 2>/dev/null"
_COLLECT = """
base64 -w0 {0}.stdout; echo; base64 -w0 {0}.stderr
exit $code
"""


class ProcessError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


async def events(
    vm: VM, process: dict[str, Any], timeout: float | None
) -> AsyncIterator[dict[str, Any]]:
    sandbox = await vm.sandbox()
    command = [process["cmd"], *process.get("args", [])]
    env = vm.body.get("envVars", {}) | process.get("envs", {})
    cwd = process.get("cwd") or "."
    if max(len(each.encode()) for each in (*command, *env.values())) >= _LONGEST_ARGUMENT:
        raise ProcessError("invalid_argument", "error starting process: argument list too long")
    if cwd != "." and (await sandbox.run("true", timeout=30, cwd=cwd)).exit_code:
        raise ProcessError("invalid_argument", f"cwd '{cwd}' does not exist")

    pid = secrets.randbelow(1 << 31)
    files = f"/dev/shm/.envd-{pid}"
    script = (_RUN + _COLLECT).format(files, shlex.join(command))

    async def run() -> CommandResult:
        ran = await sandbox.run(
            script, timeout=MAX_LIFETIME_SECONDS, cwd=cwd, env=env, keep=_LARGEST_OUTPUT
        )
        vm.succeeded[command[-1]] += ran.exit_code == 0
        return ran

    running = vm.detach(run())
    yield {"start": {"pid": pid}}

    ended, _ = await asyncio.wait([running], timeout=timeout)
    if not ended:
        killing = sandbox.run((_KILL + _COLLECT).format(files), timeout=30, keep=_LARGEST_OUTPUT)
        running = vm.detach(killing)
    result = await asyncio.shield(running)
    for stream, encoded in zip(("stdout", "stderr"), result.output.split("\n"), strict=False):
        output = base64.b64decode(encoded)
        for start in range(0, len(output), _EVENT_BYTES):
            chunk = output[start : start + _EVENT_BYTES]
            yield {"data": {stream: base64.b64encode(chunk).decode()}}
    if not ended:
        raise ProcessError("deadline_exceeded", "context deadline exceeded")
    signalled = 128 < result.exit_code < 160
    yield {"end": {"exitCode": -1 if signalled else result.exit_code, "exited": not signalled}}
