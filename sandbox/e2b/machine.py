"""Carrying calls to the guest in one E2B sandbox.

E2B's own commands would not keep the protocol's promises: their timeout spares children, they wait
for background processes, and their output is unbounded and lost with a dropped connection.
"""

import asyncio
import itertools
import shlex
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Self

import e2b

from sandbox.archive import guest_archive
from sandbox.client import FILE_SECONDS
from sandbox.e2b.errors import GONE, translated
from sandbox.protocol import SandboxError, SandboxUnavailable

POLL_SECONDS = 1.0
_SHELL = ("/bin/bash", "-c")  # not a login shell, whose profile a repository's set-up could edit
_GREETING = (
    """python3 -I -S -c 'import sys; sys.exit(sys.version_info < (3, 9))' && echo "$HOME" """
)


class Machine:
    def __init__(self, sandbox: e2b.AsyncSandbox, home: str) -> None:
        self._sandbox = sandbox
        self.home = home
        self.folder = f"{home}/.sandbox"
        self._calls = (f"{self.folder}/{number}" for number in itertools.count(1))
        self._spent: list[str] = []

    @classmethod
    async def greet(cls, sandbox: e2b.AsyncSandbox, hosts: str) -> Self:
        """Check that the guest can run, and add `hosts` to /etc/hosts."""
        with translated("prepare the sandbox"):
            try:
                async with asyncio.timeout(FILE_SECONDS):
                    greeting = await sandbox.commands.run(
                        _GREETING, shell=_SHELL, request_timeout=0
                    )
            except e2b.CommandExitException as error:
                raise SandboxUnavailable("The E2B template needs python3, 3.9 or later.") from error
            if hosts:
                known = await sandbox.files.read("/etc/hosts")
                await sandbox.files.write("/etc/hosts", f"{known}\n{hosts}", user="root")
        return cls(sandbox, greeting.stdout.strip())

    async def exchange(self, request: bytes, limit: int, stop: asyncio.Event) -> bytes:
        call = next(self._calls)
        spent, self._spent = self._spent, []
        stopping = asyncio.create_task(self._pass_on(stop, call))
        try:
            with translated("reach the sandbox"):
                wait = await self._start(call, guest_archive("courier", request), spent)
                try:
                    await wait()
                except (SandboxError, *GONE):
                    raise
                except Exception:  # the connection dropped, but the command runs on
                    return await self._poll(f"{call}.reply", limit)
                return await self._download(f"{call}.reply", limit)
        finally:
            stopping.cancel()
            self._spent.append(call)

    async def snapshot(self, name: str) -> None:
        """E2B saves memory and the whole disk, so processes and logs have to go first."""
        with translated("save a snapshot"):
            async with asyncio.timeout(FILE_SECONDS):
                wait = await self._start(next(self._calls), guest_archive("tidy"), ())
                await wait()
            await self._sandbox.create_snapshot(name, request_timeout=5 * FILE_SECONDS)

    async def _start(
        self, call: str, archive: bytes, arguments: Sequence[str]
    ) -> Callable[[], Awaitable[None]]:
        """Start the guest. The function that is returned waits for its end."""
        complaint = ""

        def note(text: str) -> None:
            nonlocal complaint
            complaint = (complaint + text)[-500:]

        async def wait() -> None:
            try:
                await handle.wait()
            except e2b.CommandExitException as error:
                cause = complaint.strip() or f"exit code {error.exit_code}"
                raise SandboxError(f"Reprobot's runner failed in the sandbox: {cause}") from error

        await self._sandbox.files.write(f"{call}.zip", archive, request_timeout=FILE_SECONDS)
        handle = await self._sandbox.commands.run(
            "exec " + shlex.join(["python3", "-I", "-S", f"{call}.zip", *arguments]),
            background=True,
            timeout=0,
            request_timeout=0,  # ours is the deadline: the SDK's leaks an error when cancelled
            on_stderr=note,
            retain_output=False,
            shell=_SHELL,
        )
        return wait

    async def _pass_on(self, stop: asyncio.Event, call: str) -> None:
        await stop.wait()
        with suppress(SandboxError), translated("stop a command"):
            await self._sandbox.files.write(f"{call}.stop", "stop")

    async def _poll(self, path: str, limit: int) -> bytes:
        while True:
            with suppress(e2b.FileNotFoundException):
                return await self._download(path, limit)
            await asyncio.sleep(POLL_SECONDS)

    async def _download(self, path: str, limit: int) -> bytes:
        content = bytearray()
        async with await self._sandbox.files.read(path, format="stream") as stream:
            async for chunk in stream:
                content += chunk
                if len(content) >= limit:
                    break
        return bytes(content[:limit])
