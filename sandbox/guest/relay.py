"""Many socket connections carried over one pair of byte streams. Both ends run this module.

Each connection has a window of its own, so one that nobody reads holds up no other, and the other
end cannot make this one buffer without bound.
"""

from __future__ import annotations

import asyncio
import itertools
import socket
import struct
from collections.abc import Callable
from contextlib import suppress

READY = b"ready\n"
"""What the guest writes before its first frame."""
GUEST_CONNECTIONS = 128
"""How many connections the guest opens at once."""

_FRAME = struct.Struct("!BQI")  # the kind, the connection's number, and the size of the data
_OPEN, _DATA, _WRITTEN, _UNWANTED = range(4)
_CHUNK = 1 << 16
_WINDOW = 8
"""How many chunks may be sent before the other end reports that it has written them."""


class _Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.inbox: asyncio.Queue[bytes] = asyncio.Queue(_WINDOW)
        self.window = asyncio.Semaphore(_WINDOW)
        self.tasks: list[asyncio.Task[None]] = []
        """The task that sends what the socket gives, then the one that writes to the socket."""


class Relay:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, is_host: bool
    ) -> None:
        self._reader, self._writer = reader, writer
        self._is_host = is_host
        self._numbers = itertools.count(is_host, 2)  # the host's are odd
        self._channels: dict[int, _Channel] = {}
        self._writing = asyncio.Lock()
        self.has_ended = False

    @property
    def sockets(self) -> list[socket.socket]:
        return [channel.connection for channel in self._channels.values()]

    def open(self, connection: socket.socket) -> asyncio.Future[object]:
        """Join a socket to a new one at the other end. The future ends when it has been closed."""
        number = next(self._numbers)
        self._writer.write(_FRAME.pack(_OPEN, number, 0))
        return self._join(number, connection)

    async def run(self, accept: Callable[[], socket.socket]) -> None:
        """Relay until the other end goes or breaks the protocol, then close every socket.

        `accept` returns the socket for a connection that the other end opens.
        """
        try:
            with suppress(EOFError, OSError, ValueError, asyncio.QueueFull):
                while True:
                    await self._receive(accept)
        finally:
            self.has_ended = True
            for channel in self._channels.values():
                for task in channel.tasks:
                    task.cancel()

    async def _receive(self, accept: Callable[[], socket.socket]) -> None:
        kind, number, size = _FRAME.unpack(await self._reader.readexactly(_FRAME.size))
        if size > _CHUNK:
            raise ValueError("the frame is too long")
        data = await self._reader.readexactly(size)
        channel = self._channels.get(number)
        if kind == _OPEN:
            # Twice the guest's own cap, since a connection may end there a little sooner than here.
            is_full = sum(each % 2 == 0 for each in self._channels) >= 2 * GUEST_CONNECTIONS
            if channel or number % 2 == self._is_host or (self._is_host and is_full):
                raise ValueError("that connection may not be opened")
            self._join(number, accept())
        elif channel and kind == _DATA:
            channel.inbox.put_nowait(data)
        elif channel and kind == _WRITTEN:
            channel.window.release()
        elif channel and kind == _UNWANTED:
            channel.tasks[0].cancel()

    def _join(self, number: int, connection: socket.socket) -> asyncio.Future[object]:
        connection.setblocking(False)
        channel = self._channels[number] = _Channel(connection)
        both_ways = (self._forward(number, channel), self._deliver(number, channel))
        channel.tasks += map(asyncio.create_task, both_ways)
        ended: asyncio.Future[object] = asyncio.gather(*channel.tasks, return_exceptions=True)  # type: ignore[assignment]
        ended.add_done_callback(lambda _: self._channels.pop(number).connection.close())
        return ended

    async def _forward(self, number: int, channel: _Channel) -> None:
        """Send what the socket gives, and then an empty chunk."""
        while await channel.window.acquire():
            chunk = b""
            with suppress(OSError):
                chunk = await asyncio.get_running_loop().sock_recv(channel.connection, _CHUNK)
            await self._send(_DATA, number, chunk)
            if not chunk:
                return

    async def _deliver(self, number: int, channel: _Channel) -> None:
        try:
            while chunk := await channel.inbox.get():
                await asyncio.get_running_loop().sock_sendall(channel.connection, chunk)
                await self._send(_WRITTEN, number)
            channel.connection.shutdown(socket.SHUT_WR)
        except OSError:
            await self._send(_UNWANTED, number)

    async def _send(self, kind: int, number: int, data: bytes = b"") -> None:
        async with self._writing:
            self._writer.write(_FRAME.pack(kind, number, len(data)) + data)
            await self._writer.drain()
