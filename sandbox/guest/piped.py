"""The first process of a sandbox that is reached only by its standard input and output.

Calls and proxied connections share those streams, and the sandbox ends when its input does. It is
all one process, since the first is the only one that commands can neither kill nor stop.
"""

import asyncio
import json
import os
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress

from sandbox.guest import supervisor, worker
from sandbox.guest.relay import GUEST_CONNECTIONS, READY, Relay


def main() -> None:
    settings = json.loads(sys.argv[1])
    supervisor.become_first_process()
    asyncio.run(_serve(settings["limits"], settings["proxy_port"]))


async def _serve(limits: Mapping[str, int], proxy_port: int) -> None:
    address = ("127.0.0.1", proxy_port)
    listeners = [socket.create_server(address, backlog=1024)] if proxy_port else []
    os.write(1, READY)
    relay = Relay(*await _standard_streams(), is_host=False)

    def start_worker() -> socket.socket:
        ours, theirs = socket.socketpair()
        with suppress(OSError):  # out of processes or memory: that call fails, the next may not
            worker.fork(theirs, limits, without=[ours, *listeners, *relay.sockets])
        return ours

    accepting = [asyncio.create_task(_accept(each, relay)) for each in listeners]
    await relay.run(start_worker)
    for task in accepting:
        task.cancel()


async def _standard_streams() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), sys.stdout
    )
    return reader, asyncio.StreamWriter(transport, protocol, None, loop)


async def _accept(listener: socket.socket, relay: Relay) -> None:
    """Pass the proxy's clients to the host, up to the cap. The rest wait in the backlog."""
    listener.setblocking(False)
    slots, waiting = asyncio.Semaphore(GUEST_CONNECTIONS), asyncio.Event()
    loop = asyncio.get_running_loop()
    while await slots.acquire():
        # Not sock_accept: a worker forked before it returned would keep the connection open.
        waiting.clear()
        loop.add_reader(listener, waiting.set)
        await waiting.wait()
        loop.remove_reader(listener)
        try:
            relay.open(listener.accept()[0]).add_done_callback(lambda _: slots.release())
        except OSError:
            slots.release()
            await asyncio.sleep(0.1)
