"""The host's side of sandbox.guest: the Sandbox protocol, implemented over any transport."""

import asyncio
import functools
import io
import itertools
import marshal
import posixpath
import socket
import zipfile
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from importlib import resources
from importlib.util import MAGIC_NUMBER
from typing import Protocol

from sandbox.cleanup import await_uncancelled
from sandbox.guest.wire import Header, pack, unpack
from sandbox.protocol import FILE_BYTES, KEEP_BYTES, CommandResult, SandboxError, SandboxLost

GRACE_SECONDS = 30.0
"""How long past a command's own timeout a sandbox may take to answer."""
FILE_SECONDS = 120.0
_STOP_SECONDS = 8.0
_REPLY_OVERHEAD = 4096
_BYTECODE = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)
"""The header of a .pyc file that is not checked against its source (PEP 552)."""
_CHUNK = 1 << 18


class Transport(Protocol):
    async def exchange(
        self, request: bytes, limit: int, stop: asyncio.Event, seconds: float
    ) -> bytes:
        """Send a request and return at most `limit` bytes of the reply.

        Setting `stop` ends the command early. Raises TimeoutError if the guest takes over
        `seconds`. The transport enforces that timeout, since only it can exclude time lost to an
        outage.
        """


class Client:
    """A Sandbox that calls the guest. Replies are untrusted, so each is bounded and checked."""

    def __init__(
        self,
        transport: Transport,
        *,
        home: str,
        logs: str,
        save: Callable[[str, bool], Awaitable[None]],
        refusals: Callable[[], tuple[str, ...]] = tuple,
        least_free_bytes: int = 0,
    ) -> None:
        """Make the client. A command that leaves under `least_free_bytes` loses the sandbox."""
        self.home = home
        self._transport = transport
        self._logs = (f"{logs}/{number}.log" for number in itertools.count(1))
        self._save = save
        self._refusals = refusals
        self._least_free = least_free_bytes

    async def run(
        self,
        command: str,
        *,
        timeout: float,
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        keep: int = KEEP_BYTES,
        watch: str = "",
        log: str = "",
    ) -> CommandResult:
        log = log or next(self._logs)
        request = {
            "call": "run",
            "cwd": posixpath.join(self.home, cwd),
            "env": dict(env or {}),
            "timeout": timeout,
            "keep": keep,
            "log": log,
            "log_bytes": FILE_BYTES,
            "watch": watch and posixpath.join(self.home, watch),
        }
        script = command.encode(errors="replace")
        reply, output = await self._call(request, script, keep, timeout + GRACE_SECONDS)
        if "errno" in reply:
            raise SandboxError(f"The sandbox could not start bash: {reply.get('error')}.")
        try:
            # A test that failed because the disk is full must not count.
            if reply.get("free", self._least_free) < self._least_free:
                raise SandboxLost("The disk that holds the sandboxes is full.")
            return CommandResult(
                exit_code=int(reply["code"]),
                output=output.decode(errors="replace"),
                omitted=int(reply["omitted"]),
                log=log,
                seconds=float(reply["seconds"]),
                timed_out=bool(reply["killed"]),
                blocked=self._refusals(),
                stamp=str(reply["stamp"]),
            )
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise SandboxLost("The sandbox gave a malformed reply.") from error

    async def read(self, path: str, *, limit: int = FILE_BYTES) -> bytes:
        return await self._file_call("read", path, b"", limit)

    async def write(self, path: str, data: bytes) -> None:
        await self._file_call("write", path, data, 0)

    async def snapshot(self, name: str, *, saw_secrets: bool = False) -> None:
        await self._save(name, saw_secrets)

    async def _file_call(self, call: str, path: str, data: bytes, limit: int) -> bytes:
        request = {"call": call, "path": posixpath.join(self.home, path), "limit": limit}
        reply, body = await self._call(request, data, limit, FILE_SECONDS)
        if "errno" in reply:
            raise OSError(reply["errno"], str(reply.get("error")), path)
        return body

    async def _call(
        self, request: Header, body: bytes, limit: int, seconds: float
    ) -> tuple[Header, bytes]:
        stop = asyncio.Event()
        message, limit = pack(request, body), limit + _REPLY_OVERHEAD
        call = asyncio.create_task(self._transport.exchange(message, limit, stop, seconds))
        try:
            await asyncio.wait([call])
        except asyncio.CancelledError:
            stop.set()
            await await_uncancelled(_abandon(call))
            raise
        try:
            return unpack(io.BytesIO(call.result()))
        except TimeoutError:
            raise SandboxLost(f"The sandbox did not answer within {seconds:g} seconds.") from None
        except (ValueError, OverflowError, RecursionError) as error:
            raise SandboxLost("The sandbox died before it had answered.") from error


async def exchange_on(
    connection: socket.socket, request: bytes, limit: int, stop: asyncio.Event
) -> bytes:
    """Do `Transport.exchange`, with no timeout, on a socket that leads to a guest's worker."""

    async def hang_up() -> None:
        await stop.wait()
        with suppress(OSError):
            connection.shutdown(socket.SHUT_WR)

    connection.setblocking(False)
    loop, reply = asyncio.get_running_loop(), bytearray()
    hanging_up = asyncio.create_task(hang_up())
    try:
        await loop.sock_sendall(connection, request)
        while len(reply) < limit and (chunk := await loop.sock_recv(connection, _CHUNK)):
            reply += chunk
    except OSError as error:
        raise SandboxLost(f"The sandbox has died ({error.strerror}).") from error
    finally:
        hanging_up.cancel()
    return bytes(reply[:limit])


async def _abandon(call: asyncio.Task[bytes]) -> None:
    with suppress(TimeoutError, SandboxError):
        await asyncio.wait_for(call, _STOP_SECONDS)


def guest_archive(entry: str, request: bytes = b"") -> bytes:
    """Return a runnable zip archive that calls `main` in the guest's module `entry`."""
    buffer = io.BytesIO(_program(entry))
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr("sandbox/guest/request", request)
    return buffer.getvalue()


@functools.cache
def _program(entry: str) -> bytes:
    """Return an archive of the guest's sources and their bytecode.

    The bytecode saves compiling at every start. Another version of Python uses the sources.
    """
    sources = {
        f"sandbox/guest/{each.name}": each.read_text()
        for each in resources.files("sandbox.guest").iterdir()
        if each.name.endswith(".py")
    }
    sources["sandbox/__init__.py"] = ""
    sources["__main__.py"] = f"from sandbox.guest.{entry} import main\nmain()\n"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, source in sources.items():
            archive.writestr(path, source)
            archive.writestr(f"{path}c", _BYTECODE + marshal.dumps(compile(source, path, "exec")))
    return buffer.getvalue()
