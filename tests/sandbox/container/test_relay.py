"""Tests of the relay, with both ends in this process."""

import asyncio
import socket
import struct
from contextlib import asynccontextmanager

import pytest

from sandbox.guest.relay import GUEST_CONNECTIONS, Relay

pytestmark = pytest.mark.anyio


class End:
    """A running relay. `accepted` gets the far socket of each connection opened to it."""

    def __init__(self, streams, is_host):
        self.relay, self.accepted = Relay(*streams, is_host=is_host), asyncio.Queue()
        self.running = asyncio.create_task(self.relay.run(self._accept))

    def _accept(self):
        ours, theirs = socket.socketpair()
        self.accepted.put_nowait(theirs)
        return ours

    async def connect(self, other):
        ours, theirs = socket.socketpair()
        self.relay.open(theirs)
        ends = (ours, await other.accepted.get())
        return [await asyncio.open_connection(sock=each) for each in ends]


@asynccontextmanager
async def pipe():
    ends = [await asyncio.open_connection(sock=each) for each in socket.socketpair()]
    try:
        yield ends
    finally:
        for _, writer in ends:
            writer.close()


async def test_a_connection_that_is_not_read_holds_up_no_other_and_loses_nothing():
    data = bytes(range(256)) * 12_000
    async with pipe() as (near, far):
        host, guest = End(near, True), End(far, False)
        (_, flooding), (neglected, last) = await host.connect(guest)
        flooding.write(data)
        flooding.write_eof()
        (answer, asking), (question, answering) = await guest.connect(host)
        asking.write(b"ping")
        asking.write_eof()
        answering.write(await question.read() + b" pong")
        answering.close()

        assert await answer.read() == b"ping pong"
        assert flooding.transport.get_write_buffer_size() > 0
        assert await neglected.read() == data
        for writer in (flooding, last, asking):
            writer.close()


async def test_a_writer_is_stopped_when_its_reader_has_gone():
    async with pipe() as (near, far):
        host, guest = End(near, True), End(far, False)
        (_, writer), (_, gone) = await host.connect(guest)
        gone.close()
        writer.write(bytes(5_000_000))
        with pytest.raises(ConnectionError):
            await writer.drain()
        assert not host.relay.has_ended


def frame(kind, number, size=0):
    return struct.pack("!BQI", kind, number, size)


@pytest.mark.parametrize(
    "sent",
    [
        frame(1, 0, 1 << 30),
        frame(0, 1),
        frame(0, 0) * 2,
        frame(0, 0) + (frame(1, 0, 1) + b"x") * 100,
        b"".join(frame(0, 2 * number) for number in range(2 * GUEST_CONNECTIONS + 1)),
    ],
    ids=["too long", "the host's number", "opened twice", "past the window", "too many"],
)
async def test_a_guest_that_breaks_the_protocol_is_cut_off(sent):
    async with pipe() as (near, (_, guest)):
        host = End(near, True)
        guest.write(sent)
        await asyncio.wait_for(host.running, 20)
        assert host.relay.has_ended
        while not host.accepted.empty():
            host.accepted.get_nowait().close()
