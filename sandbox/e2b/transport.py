"""The transport that sends calls to the guest in one E2B sandbox.

E2B's own commands would not meet the protocol: their timeout leaves children running, they wait
for background processes, and their output is unbounded and lost with a dropped connection.

A call is an upload, a start and a download. Each may fail before or after it has had its effect,
so each is made safe to repeat. Most calls need only the start, whose command line carries a small
request and whose output carries a small reply.
"""

import asyncio
import base64
import io
import itertools
import secrets
import shlex
import zipfile
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Self, TypeVar

import e2b
from e2b.exceptions import SandboxNotRunningException

from sandbox.client import FILE_SECONDS, guest_archive
from sandbox.e2b.errors import is_transient, status, translated
from sandbox.e2b.network import NO_DNS, hosts_entries
from sandbox.protocol import Network, SandboxError, SandboxLost, SandboxUnavailable
from sandbox.retry import RetryPolicy

POLL_SECONDS = 1.0
START_SECONDS = 30.0
_SHELL = ("/bin/bash", "-c")  # not a login shell, whose profile a repository's set-up could edit
_PYTHON = "python3 -I -S"
_STARTUP_CHECK = (
    f"""{_PYTHON} -c 'import sys; sys.exit(sys.version_info < (3, 9))' && echo "$HOME" """
)
_ALREADY_STARTED = 75
_INLINE_CHARACTERS = 100_000
"""The longest request in a command line. Linux limits an argument to 128 KiB."""
_OUTPUT_CHARACTERS = 200_000
"""More than the courier prints."""

T = TypeVar("T")


class E2BTransport:
    def __init__(self, sandbox: e2b.AsyncSandbox, network: Network, retry: RetryPolicy) -> None:
        self._sandbox = sandbox
        # Only set-up has secrets, and E2B may log a command line.
        self._may_inline = not network.open
        self._kept = f"/dev/shm/.reprobot-{secrets.token_hex(8)}"
        """The start of the paths of files that must outlast `folder`, which commands may remove."""
        self._retry = retry
        self.home = ""
        self._numbers = itertools.count(1)
        self._finished_calls: list[str] = []

    @property
    def folder(self) -> str:
        return f"{self.home}/.sandbox"

    @classmethod
    async def connect(cls, sandbox: e2b.AsyncSandbox, network: Network, retry: RetryPolicy) -> Self:
        """Connect to a new sandbox: check that the guest can run, and turn off DNS if closed."""
        transport = cls(sandbox, network, retry)

        async def find_home() -> str:
            greeting = await sandbox.commands.run(_STARTUP_CHECK, shell=_SHELL, request_timeout=0)
            return greeting.stdout.strip()

        with translated("prepare the sandbox", outage=SandboxLost):
            try:
                transport.home = await transport._request(find_home)
            except e2b.CommandExitException as error:
                raise SandboxUnavailable("The E2B template needs python3, 3.9 or later.") from error
            if not network.open:
                await transport._write("/etc/resolv.conf", NO_DNS, user="root")
                await transport._write(transport._kept, _courier())
            if hosts := hosts_entries(network):
                known = await transport._request(lambda: sandbox.files.read("/etc/hosts"))
                await transport._write("/etc/hosts", f"{known}\n{hosts}", user="root")
        return transport

    async def exchange(
        self, request: bytes, limit: int, stop: asyncio.Event, seconds: float
    ) -> bytes:
        with translated("reach the sandbox", outage=SandboxLost):
            call, delivery = await self._deliver(guest_archive("courier", request))
            spent, self._finished_calls = self._finished_calls, []
            stopping = asyncio.create_task(self._forward_stop(stop, call))
            try:
                reply = await self._execute(call, delivery + _run_once(call, spent), limit, seconds)
            finally:
                stopping.cancel()
                self._finished_calls.append(call)
        if reply is None:
            raise TimeoutError
        return reply

    async def snapshot(
        self, name: str, exists: Callable[[], Awaitable[bool]], *, saw_secrets: bool
    ) -> None:
        """Save the disk, with no process or log left, and without the memory if E2B allows."""
        archive = f"{self.folder}/tidy.zip"

        async def tidy() -> None:
            wait = await self._start(f"exec {_PYTHON} {shlex.quote(archive)}")
            await wait()

        with translated("save a snapshot", outage=SandboxLost):
            await self._write(archive, guest_archive("tidy"))
            await self._request(tidy)
            try:
                await self._save(name, "filesystem", exists)
            except e2b.SandboxException as error:
                if status(error) not in (400, 409):
                    raise
                if saw_secrets:
                    raise _memory_refused(error) from error
                await self._save(name, "full", exists)

    async def _save(
        self, name: str, mode: e2b.SnapshotMode, exists: Callable[[], Awaitable[bool]]
    ) -> None:
        """Take the snapshot. E2B cuts a request off at 70 s, but may still finish a large one."""
        is_new = not await exists()

        async def attempt() -> None:
            try:
                await self._sandbox.create_snapshot(
                    name, mode=mode, request_timeout=FILE_SECONDS, retries=0
                )
            except Exception as error:
                if not (is_transient(error) and is_new and await exists()):
                    raise

        await self._retry.call(attempt, what="save an E2B snapshot", is_transient=is_transient)

    async def _deliver(self, archive: bytes) -> tuple[str, str]:
        """Return a new call's path, and a script that writes its archive once, unless uploaded."""
        rest = archive.removeprefix(_courier())[:_INLINE_CHARACTERS]
        text = shlex.quote(rest.decode("latin-1").encode("unicode_escape").decode())
        if not self._may_inline or len(text) >= _INLINE_CHARACTERS:
            return await self._request(partial(self._upload, archive)), ""
        number = next(self._numbers)
        call, claim = f"{self.folder}/{number}", f"{self._kept}-{number}"
        folder, target = shlex.quote(self.folder), shlex.quote(f"{call}.zip")
        return call, (
            f"set -C; true >{claim} || {{ test -e {claim} && exit {_ALREADY_STARTED}; exit 1; }}\n"
            f"test -d {folder} || mkdir {folder}\n"
            f"{{ cat {self._kept} && printf %b {text}; }} >{target} || exit 1\n"
        )

    async def _upload(self, archive: bytes) -> str:
        """Upload a call under a new name, so that an attempt which lands late is never run."""
        call = f"{self.folder}/{next(self._numbers)}"
        try:
            await self._sandbox.files.write(f"{call}.zip", archive, request_timeout=FILE_SECONDS)
        except BaseException:
            self._finished_calls.append(call)
            raise
        return call

    async def _execute(self, call: str, command: str, limit: int, seconds: float) -> bytes | None:
        """Start the call and return its reply, or None if there is none after `seconds`."""
        wait = await self._request(partial(self._start, command), START_SECONDS)
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        try:
            async with asyncio.timeout_at(deadline):
                if reply := await wait():
                    return reply[:limit]
        except Exception as error:
            if not is_transient(error):  # else the stream has dropped, but the command runs on
                raise
        while True:
            is_late = clock() >= deadline
            with suppress(e2b.FileNotFoundException):
                return await self._request(partial(self._download, f"{call}.reply", limit))
            if is_late:
                return None
            await asyncio.sleep(POLL_SECONDS)

    async def _start(self, command: str) -> Callable[[], Awaitable[bytes]]:
        """Start the guest, and return a function that waits for it and gives any printed reply."""
        complaint = printed = ""

        def keep(text: str) -> None:
            nonlocal printed
            printed = (printed + text)[:_OUTPUT_CHARACTERS]

        def note(text: str) -> None:
            nonlocal complaint
            complaint = (complaint + text)[-500:]

        async def wait() -> bytes:
            try:
                await handle.wait()
            except e2b.CommandExitException as error:
                if error.exit_code == _ALREADY_STARTED:
                    return b""
                cause = complaint.strip() or f"exit code {error.exit_code}"
                raise SandboxError(f"Reprobot's runner failed in the sandbox: {cause}") from error
            with suppress(ValueError):
                return base64.b64decode(printed, validate=True)
            return b""

        handle = await self._sandbox.commands.run(
            command,
            background=True,
            timeout=0,
            request_timeout=0,  # use our timeout: the SDK's leaks an error when cancelled
            on_stdout=keep,
            on_stderr=note,
            retain_output=False,
            shell=_SHELL,
        )
        return wait

    async def _forward_stop(self, stop: asyncio.Event, call: str) -> None:
        await stop.wait()
        with suppress(SandboxError), translated("stop a command"):
            await self._write(f"{call}.stop", "stop")

    async def _write(self, path: str, data: str | bytes, user: str | None = None) -> None:
        await self._request(lambda: self._sandbox.files.write(path, data, user=user))

    async def _download(self, path: str, limit: int) -> bytes:
        content = bytearray()
        async with await self._sandbox.files.read(path, format="stream") as stream:
            async for chunk in stream:
                content += chunk
                if len(content) >= limit:
                    break
        return bytes(content[:limit])

    async def _request(
        self, request: Callable[[], Awaitable[T]], seconds: float = FILE_SECONDS
    ) -> T:
        """Make a request to the sandbox, with retries. Each attempt times out after `seconds`."""

        async def attempt() -> T:
            try:
                async with asyncio.timeout(seconds):
                    return await request()
            except SandboxNotRunningException:
                # E2B's proxy can report that wrongly. This raises if the sandbox is really gone.
                await self._sandbox.get_info()
                raise

        return await self._retry.call(
            attempt, what="reach an E2B sandbox", is_transient=is_transient
        )


@cache
def _courier() -> bytes:
    """Return the part that every call's archive begins with: all but its last file, the request."""
    archive = guest_archive("courier")
    return archive[: zipfile.ZipFile(io.BytesIO(archive)).infolist()[-1].header_offset]


def _run_once(call: str, spent: Sequence[str]) -> str:
    """Return the command that starts a call. Only its first run can rename the archive."""
    uploaded, claimed = shlex.quote(f"{call}.zip"), shlex.quote(f"{call}.run")
    return (
        f"mv {uploaded} {claimed} && exec {_PYTHON} {claimed} {shlex.join(spent)}\n"
        f"test -e {uploaded} && exit 1 || exit {_ALREADY_STARTED}"
    )


def _memory_refused(error: e2b.SandboxException) -> SandboxError:
    """Return the error for a snapshot that E2B would take only with the memory in it."""
    said = (
        "E2B would not save a snapshot without the sandbox's memory, which may still hold "
        f"set-up's secrets ({error})."
    )
    if status(error) == 409:  # this node is too old, and the next sandbox may get another
        return SandboxLost(f"{said} Try again.")
    return SandboxUnavailable(
        f"{said} Ask E2B to enable filesystem-only snapshots for your team, or remove this "
        "repository's `secrets` from repositories.yml."
    )
