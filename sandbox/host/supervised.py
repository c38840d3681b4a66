"""The transport to a guest supervisor that runs as a child process, and the code to start it."""

import asyncio
import json
import os
import signal
import socket
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sandbox.cleanup import await_uncancelled
from sandbox.client import exchange_on
from sandbox.host.folders import require_disk_space
from sandbox.protocol import SandboxError, SandboxLost

_START_SECONDS = 30
_EXIT_SECONDS = 10


class StartFailed(SandboxError):
    """The supervisor did not start. The message holds its launcher's output."""


@dataclass(frozen=True)
class SupervisorProcess:
    control: socket.socket
    proxy_listener: socket.socket | None
    folder: Path

    async def exchange(
        self, request: bytes, limit: int, stop: asyncio.Event, seconds: float
    ) -> bytes:
        async with asyncio.timeout(seconds):
            reply = await self._exchange(request, limit, stop)
        # A test that failed because the disk is full must not count.
        require_disk_space(self.folder, SandboxLost)
        return reply

    async def _exchange(self, request: bytes, limit: int, stop: asyncio.Event) -> bytes:
        ours, theirs = socket.socketpair()
        with ours:
            try:
                with theirs:
                    await self._send_socket(theirs)
            except OSError as error:
                raise SandboxLost(f"The sandbox has died ({error.strerror}).") from error
            return await exchange_on(ours, request, limit, stop)

    async def _send_socket(self, connection: socket.socket) -> None:
        while True:
            with suppress(BlockingIOError):
                socket.send_fds(self.control, [b"."], [connection.fileno()])
                return
            await asyncio.sleep(0.01)


@asynccontextmanager
async def supervise(
    command: Sequence[str],
    folder: Path,
    *,
    env: Mapping[str, str],
    pass_fds: Sequence[int] = (),
    limits: Mapping[str, int] | None = None,
    memory: int = 0,
    proxy_port: int = 0,
) -> AsyncIterator[SupervisorProcess]:
    """Run the guest's archive, whose files are in `folder`. Its processes end with the block."""
    settings = json.dumps(
        {"limits": dict(limits or {}), "memory": memory, "proxy_port": proxy_port}
    )
    ours, theirs = socket.socketpair()
    with ours, tempfile.TemporaryFile() as complaints:
        with theirs:
            process = await asyncio.create_subprocess_exec(
                *command,
                settings,
                stdin=theirs.fileno(),
                stdout=complaints,
                stderr=complaints,
                env=env,
                cwd="/",
                pass_fds=pass_fds,
                start_new_session=True,
            )
        try:
            ours.setblocking(False)
            if not (supervisor := await _wait_until_ready(ours, folder)):
                with suppress(TimeoutError):
                    if await asyncio.wait_for(process.wait(), 1) == -signal.SIGKILL:
                        raise SandboxLost("The sandbox was killed as it started.")
                said = os.pread(complaints.fileno(), 2000, 0).decode(errors="replace").strip()
                raise StartFailed(f"The sandbox did not start: {said or 'it gave no reason'}")
            yield supervisor
        finally:
            ours.close()
            await await_uncancelled(_await_exit(process))


async def _wait_until_ready(control: socket.socket, folder: Path) -> SupervisorProcess | None:
    loop = asyncio.get_running_loop()
    readable = asyncio.Event()
    loop.add_reader(control, readable.set)
    try:
        await asyncio.wait_for(readable.wait(), _START_SECONDS)
    except TimeoutError:
        return None
    finally:
        loop.remove_reader(control)
    greeting, descriptors, _, _ = socket.recv_fds(control, 1, 1)
    listener = socket.socket(fileno=descriptors[0]) if descriptors else None
    return SupervisorProcess(control, listener, folder) if greeting else None


async def _await_exit(process: asyncio.subprocess.Process) -> None:
    try:
        await asyncio.wait_for(process.wait(), _EXIT_SECONDS)
    except TimeoutError:
        process.kill()
        await process.wait()
