"""The HTTP proxy that is a local or container sandbox's only way out. It runs on the host."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

import h11

from sandbox.cleanup import await_uncancelled
from sandbox.network.addresses import canonical
from sandbox.network.egress import Egress, EgressRefused, Link, Streams, authority

PORT = 31128
"""The port on the sandbox's own loopback that leads to the proxy."""
CONNECTIONS = 128
_HEAD_SECONDS = 30
_CHUNK = 1 << 16
_NOT_FORWARDED = (
    b"host",
    b"connection",
    b"keep-alive",
    b"proxy-connection",
    b"proxy-authorization",
)


@dataclass(frozen=True)
class Request:
    method: bytes
    host: str
    port: int
    path: bytes
    headers: tuple[tuple[bytes, bytes], ...]

    @classmethod
    def parse(cls, head: bytes) -> Self:
        """Parse a request's head. Raises ValueError or h11.ProtocolError."""
        # Python's http.client, and so pip, sends CONNECT with no Host, which HTTP/1.0 allows.
        parser = h11.Connection(h11.SERVER)
        parser.receive_data(head.replace(b" HTTP/1.1\r\n", b" HTTP/1.0\r\n", 1))
        event = parser.next_event()
        # TRACE would have an upstream proxy echo the operator's password back.
        if not isinstance(event, h11.Request) or event.method.upper() == b"TRACE":
            raise ValueError("not a request that can be forwarded")
        target = event.target.decode("ascii")
        url = urlsplit(f"http://{target}" if event.method == b"CONNECT" else target)
        if url.scheme != "http" or not url.hostname:
            raise ValueError("the target must be an http:// URL, or HOST:PORT after CONNECT")
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        headers = tuple(event.headers.raw_items())
        return cls(event.method, canonical(url.hostname), url.port or 80, path.encode(), headers)

    @property
    def is_tunnel(self) -> bool:
        return self.method == b"CONNECT"

    def forwarded(self, link: Link) -> bytes:
        """Return the head to forward, with the checked Host and `Connection: close`.

        The connection serves only one request, since the next could be for another host.
        """
        host = authority(self.host, self.port).removesuffix(b":80")
        target = b"http://" + host + self.path if link.upstream else self.path
        kept = (pair for pair in self.headers if pair[0].lower() not in _NOT_FORWARDED)
        return b"".join(
            [
                b"%s %s HTTP/1.1\r\nHost: %s\r\n" % (self.method, target, host),
                *(b"%s: %s\r\n" % pair for pair in kept),
                link.upstream.authorization if link.upstream else b"",
                b"Connection: close\r\n\r\n",
            ]
        )


def variables() -> dict[str, str]:
    """Return the environment that sends a sandbox's programs to the proxy."""
    url = f"http://127.0.0.1:{PORT}"
    lower = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1"}
    upper = {name.upper(): value for name, value in lower.items()}
    return lower | upper | {"NODE_USE_ENV_PROXY": "1"}


@asynccontextmanager
async def serve(listener: socket.socket, egress: Egress) -> AsyncIterator[None]:
    with listener:
        listener.setblocking(False)
        accepting = asyncio.create_task(_accept(listener, egress))
        try:
            yield
        finally:
            accepting.cancel()
            await await_uncancelled(asyncio.wait([accepting]))


async def _accept(listener: socket.socket, egress: Egress) -> None:
    """Accept clients, up to the cap. The rest wait in the backlog, where they use no descriptor."""
    loop = asyncio.get_running_loop()
    slots = asyncio.Semaphore(CONNECTIONS)
    async with asyncio.TaskGroup() as clients:
        while await slots.acquire():
            try:
                connection, _ = await loop.sock_accept(listener)
            except OSError:
                slots.release()
                await asyncio.sleep(0.1)
            else:
                client = clients.create_task(handle_client(connection, egress))
                client.add_done_callback(lambda _: slots.release())


async def handle_client(connection: socket.socket, egress: Egress) -> None:
    """Serve one connection from a sandbox, and close it."""
    with suppress(OSError), ExitStack() as stack:
        reader, writer = await asyncio.open_connection(sock=connection)
        stack.callback(writer.transport.abort)
        writer.transport.set_write_buffer_limits(0)  # so that `drain` leaves nothing to abort
        try:
            head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), _HEAD_SECONDS)
            request = Request.parse(head)
        except (ValueError, EOFError, asyncio.LimitOverrunError, h11.ProtocolError) as error:
            await _send_error(writer, 400, f"The proxy cannot read this request: {error}")
            return
        try:
            link = await egress.open(request.host, request.port, tunnel=request.is_tunnel)
        except EgressRefused as error:
            await _send_error(writer, 403, str(error))
        except (OSError, ValueError) as error:
            cause = str(error) or "timed out"
            await _send_error(writer, 502, f"{request.host} cannot be reached: {cause}")
        else:
            await _relay(request, (reader, writer), link)


async def _relay(request: Request, near: Streams, link: Link) -> None:
    (reader, writer), (far_reader, far_writer) = near, link.streams
    with ExitStack() as stack:
        stack.callback(far_writer.transport.abort)
        if request.is_tunnel:
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            far_writer.write(request.forwarded(link))
        stack.callback(asyncio.create_task(_pipe(reader, far_writer)).cancel)
        await _pipe(far_reader, writer)


async def _pipe(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await source.read(_CHUNK):
            sink.write(chunk)
            await sink.drain()
    with suppress(OSError):
        if sink.can_write_eof():
            sink.write_eof()
        else:
            sink.close()


async def _send_error(writer: asyncio.StreamWriter, status: int, why: str) -> None:
    """Send an error, with the reason in the status line too: all most clients show of a CONNECT."""
    line = " ".join(why.split())[:400].encode("ascii", "replace")
    head = b"HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n"
    writer.write(head % (status, line, len(line) + 1) + b"Connection: close\r\n\r\n%s\n" % line)
    await writer.drain()
