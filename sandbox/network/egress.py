"""Outbound connections on behalf of a sandbox, made only if the address rules allow them."""

import asyncio
import base64
import errno
import socket
import ssl
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from sandbox.network.addresses import Address, AddressRules, AddressVerdict, unwrapped
from sandbox.protocol import SandboxUnavailable

_CONNECT_SECONDS = 10
_ATTEMPTS = 4
_MAX_REFUSALS = 50

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass(frozen=True)
class Upstream:
    """The operator's own HTTP proxy. Its password never enters a sandbox."""

    host: str
    port: int
    tls: bool
    authorization: bytes = field(repr=False)
    """The whole Proxy-Authorization header line, or empty if there is no login."""


def upstream_for(environ: Mapping[str, str], scheme: str, host: str) -> Upstream | None:
    """Return the operator's proxy for a host, or None. As in curl, the lower-case variable wins."""

    def setting(name: str) -> str:
        return environ.get(name, environ.get(name.upper(), ""))

    exempt = [entry.strip().lstrip("*.").lower() for entry in setting("no_proxy").split(",")]
    if setting("no_proxy").strip() == "*" or any(f".{host}".endswith(f".{e}") for e in exempt if e):
        return None
    name = f"{scheme}_proxy"
    return _parse(name, setting(name)) if setting(name) else None


def check_proxy_settings(environ: Mapping[str, str]) -> None:
    """Raise SandboxUnavailable for a malformed proxy variable, before an install can fail on it."""
    for scheme in ("http", "https"):
        upstream_for(environ, scheme, "")


def _parse(name: str, value: str) -> Upstream:
    problem = SandboxUnavailable(f"{name.upper()} must be a URL such as http://proxy:3128.")
    try:
        url = urlsplit(value if "://" in value else f"http://{value}")
        tls = url.scheme == "https"
        port = url.port or (443 if tls else 80)
    except ValueError:
        raise problem from None
    if url.scheme not in ("http", "https") or not url.hostname:
        raise problem
    login = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode())
    header = b"Proxy-Authorization: Basic %s\r\n" % login if url.username else b""
    return Upstream(url.hostname, port, tls, header)


class EgressRefused(Exception):
    """The address rules forbid a connection. The message appears in the command's output."""


class Internet:
    """The network operations that the proxy uses. Tests substitute their own."""

    async def resolve(self, host: str) -> list[Address]:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        return list(dict.fromkeys(ip_address(each[4][0]) for each in found))

    async def connect(self, address: Address, port: int) -> Streams:
        return await asyncio.open_connection(str(address), port)

    def is_own(self, address: Address) -> bool:
        """Check whether an address is this machine's, by binding to it. Nothing is sent."""
        family = socket.AF_INET if address.version == 4 else socket.AF_INET6
        try:
            with socket.socket(family, socket.SOCK_DGRAM) as probe:
                probe.bind((str(address), 0))
        except OSError as error:
            return error.errno not in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT)
        return True

    @cached_property
    def trust(self) -> ssl.SSLContext:
        return ssl.create_default_context()


@dataclass(frozen=True)
class Link:
    streams: Streams
    upstream: Upstream | None = None
    """The operator's proxy, if it is the other end and so needs the request in proxy form."""


class Egress:
    def __init__(self, rules: AddressRules, internet: Internet, environ: Mapping[str, str]) -> None:
        self._rules = rules
        self._internet = internet
        self._environ = environ
        self._certified: set[tuple[str, Address]] = set()
        self._lookups = asyncio.Semaphore(2)  # each takes a thread that the whole process shares
        self._refused: dict[str, None] = {}

    def refusals(self) -> tuple[str, ...]:
        """Return each HOST:PORT that has been refused since the last call."""
        refused, self._refused = self._refused, {}
        return tuple(refused)

    async def open(self, host: str, port: int, *, tunnel: bool) -> Link:
        """Connect to a host, resolving it once and using the checked address. Raises OSError."""
        try:
            return await self._open(host, port, tunnel)
        except EgressRefused:
            if len(self._refused) < _MAX_REFUSALS:
                self._refused[authority(host[:300], port).decode()] = None
            raise

    async def _open(self, host: str, port: int, tunnel: bool) -> Link:
        if not self._rules.permits(host):
            raise EgressRefused(
                f"The sandbox's network is closed, and {host} is not in network.allow."
            )
        upstream = upstream_for(self._environ, "https" if tunnel else "http", host)
        try:
            async with self._lookups:
                addresses = await self._internet.resolve(host)
        except OSError:
            if upstream and self._rules.delegates(host):
                return await self._connect_via_proxy(upstream, host, port, tunnel)
            raise
        failure = OSError(f"{host} has no address")
        for address, verdict in self._check_addresses(host, port, addresses)[:_ATTEMPTS]:
            try:
                if verdict is AddressVerdict.IF_CERTIFIED:
                    await self._verify_certificate(host, address)
                if upstream:
                    return await self._connect_via_proxy(upstream, host, port, tunnel)
                return Link(await self._connect(address, port))
            except OSError as error:
                failure = error
        raise failure

    def _check_addresses(
        self, host: str, port: int, found: list[Address]
    ) -> list[tuple[Address, AddressVerdict]]:
        """Return each address with its verdict, or raise EgressRefused if any is forbidden.

        One forbidden address refuses the whole name, since an upstream proxy might pick that one.
        """
        verdicts = {
            address: self._rules.judge(host, port, address, own=self._is_own(address))
            for address in found
        }
        if AddressVerdict.NEVER in verdicts.values():
            raise EgressRefused(f"{host} is the host machine or a reserved address.")
        if AddressVerdict.PRIVATE in verdicts.values():
            raise EgressRefused(f"{host} is on a private network that the operator has not opened.")
        return list(verdicts.items())

    def _is_own(self, address: Address) -> bool:
        return any(map(self._internet.is_own, {address, unwrapped(address)}))

    async def _verify_certificate(self, host: str, address: Address) -> None:
        if (host, address) in self._certified:
            return
        _, writer = await self._connect(address, 443)
        with closing(writer):
            try:
                await writer.start_tls(
                    self._internet.trust,
                    server_hostname=host,
                    ssl_handshake_timeout=_CONNECT_SECONDS,
                )
            except ssl.SSLError:
                raise EgressRefused(
                    f"{host} has a private address and no trusted certificate."
                ) from None
        self._certified.add((host, address))

    async def _connect(self, address: Address, port: int) -> Streams:
        return await asyncio.wait_for(self._internet.connect(address, port), _CONNECT_SECONDS)

    async def _connect_via_proxy(
        self, upstream: Upstream, host: str, port: int, tunnel: bool
    ) -> Link:
        async with asyncio.timeout(3 * _CONNECT_SECONDS):
            tls = self._internet.trust if upstream.tls else None
            streams = await asyncio.open_connection(upstream.host, upstream.port, ssl=tls)
            if not tunnel:
                return Link(streams, upstream)
            try:
                await _ask_for_tunnel(streams, authority(host, port), upstream)
            except BaseException:
                streams[1].close()
                raise
            return Link(streams)


def authority(host: str, port: int) -> bytes:
    return (f"[{host}]:{port}" if ":" in host else f"{host}:{port}").encode()


async def _ask_for_tunnel(streams: Streams, target: bytes, upstream: Upstream) -> None:
    reader, writer = streams
    request = b"CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n"
    writer.write(request % (target, target, upstream.authorization))
    try:
        answer = await reader.readuntil(b"\r\n\r\n")
    except (asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        raise OSError("the operator's proxy gave no answer") from None
    if (status := answer.partition(b" ")[2][:3]) != b"200":
        raise OSError(f"the operator's proxy answered {status.decode(errors='replace')}")
