"""Tests of the real proxy and its rules, in front of a fake internet."""

import asyncio
import socket
import ssl
from contextlib import asynccontextmanager, closing
from ipaddress import ip_address

import httpx
import pytest

from sandbox import OPEN, Network
from sandbox.network import proxy
from sandbox.network.addresses import AddressRules
from sandbox.network.egress import Egress, Internet
from tests.sandbox.support import (
    PRIVATE,
    PUBLIC,
    FakeInternet,
    eventually,
    make_certificate,
    web_server,
)

pytestmark = pytest.mark.anyio

CERTIFIED = ("public.example", "cache.example")
NAMES = {
    "public.example": PUBLIC,
    "cache.example": PRIVATE,
    "pointed-inward.example": PRIVATE,
    "loopback.example": "127.0.0.1",
    "mixed.example": f"{PUBLIC} 127.0.0.1",
    "ourselves.example": "10.0.0.2",
}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls") / "both.pem", CERTIFIED)


@pytest.fixture
def internet(certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with web_server() as plain, web_server(tls) as secure:
        ports = {80: plain.server_port, 443: secure.server_port}
        internet = FakeInternet(NAMES, ports, own=["10.0.0.2"])
        internet.trust = ssl.create_default_context(cafile=certificate)
        internet.hits = secure.hits = plain.hits
        yield internet


@asynccontextmanager
async def listening(internet, rules, environ=None):
    listener = socket.create_server(("127.0.0.1", 0))
    async with proxy.serve(listener, Egress(rules, internet, environ or {})):
        yield listener.getsockname()[1]


async def request(internet, rules, url, environ=None, method="GET", **options):
    """Send a request through the proxy, and return the status and the body."""
    async with listening(internet, rules, environ) as port:
        through = httpx.AsyncHTTPTransport(proxy=f"http://127.0.0.1:{port}", verify=internet.trust)
        async with httpx.AsyncClient(transport=through, trust_env=False) as client:
            try:
                response = await client.request(method, url, **options)
            except httpx.ProxyError as error:
                return str(error)
    return f"{response.status_code} {response.text}".strip()


async def send(port, data):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    with closing(writer):
        writer.write(data)
        return await reader.readline()


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_an_allowed_host_is_resolved_once_and_reached_at_that_address(internet, scheme):
    rules, body = AddressRules(Network(allow=("public.example",))), "x" * 1_000_000
    url = f"{scheme}://public.example/a?b"
    assert await request(internet, rules, url, method="POST", content=body) == f"200 {body}"
    assert internet.resolved == ["public.example"]
    assert internet.dialled == [(PUBLIC, 80 if scheme == "http" else 443)]
    assert internet.hits[0][0] == "POST /a?b HTTP/1.1"


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_host_that_is_not_allowed_is_not_even_looked_up(internet, scheme):
    answer = await request(
        internet, AddressRules(Network(allow=("a.b",))), f"{scheme}://public.example"
    )
    assert answer.startswith("403 The sandbox's network is closed, and public.example is not")
    assert internet.resolved == internet.dialled == []


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1", PRIVATE, "loopback.example", "mixed.example", "ourselves.example"],
)
async def test_an_open_sandbox_cannot_turn_inward(internet, host):
    assert (await request(internet, AddressRules(OPEN), f"http://{host}/")).startswith("403")
    assert internet.dialled == []


async def test_nor_by_an_ipv6_address(internet):
    async with listening(internet, AddressRules(OPEN)) as port:
        assert b" 403 " in await send(port, b"CONNECT [::ffff:127.0.0.1]:80 HTTP/1.0\r\n\r\n")
    assert internet.dialled == []


async def test_a_private_cache_is_reached_only_if_it_can_prove_its_name(internet):
    refused = await request(internet, AddressRules(OPEN), "http://pointed-inward.example/admin")
    assert refused == "403 pointed-inward.example has a private address and no trusted certificate."
    assert internet.hits == []
    assert await request(internet, AddressRules(OPEN), "https://cache.example/") == "200 hello"


async def test_a_forged_host_header_is_replaced(internet):
    await request(
        internet, AddressRules(OPEN), "http://public.example", headers={"Host": "elsewhere"}
    )
    assert internet.hits[0][1]["Host"] == "public.example"


async def test_a_failure_to_connect_names_its_cause(internet):
    answer = await request(internet, AddressRules(OPEN), "http://public.example:81")
    assert answer == "502 public.example cannot be reached: Connection refused"


@pytest.mark.parametrize(
    "head",
    [
        b"\x16\x03\x01",
        b"GET / HTTP/1.1",
        b"GET file:///etc/passwd HTTP/1.1",
        b"CONNECT public.example:99999 HTTP/1.1",
        b"TRACE http://public.example/ HTTP/1.1",
    ],
)
async def test_a_malformed_request_is_rejected_and_the_proxy_continues(internet, head):
    async with listening(internet, AddressRules(OPEN)) as port:
        assert (await send(port, head + b"\r\n\r\n")).startswith(b"HTTP/1.1 400")
        assert b" 200 " in await send(port, b"CONNECT public.example:80 HTTP/1.0\r\n\r\n")


async def test_connections_past_the_cap_wait_their_turn(internet, monkeypatch):
    monkeypatch.setattr(proxy, "CONNECTIONS", 1)
    tunnel = b"CONNECT public.example:80 HTTP/1.0\r\n\r\n"
    async with listening(internet, AddressRules(OPEN)) as port:
        _, first = await asyncio.open_connection("127.0.0.1", port)
        first.write(tunnel)
        await eventually(lambda: internet.dialled)
        second = asyncio.create_task(send(port, tunnel))
        assert not (await asyncio.wait([second], timeout=0.1))[0]
        first.close()
        assert b" 200 " in await second


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_the_operators_proxy_carries_what_the_rules_allow(internet, scheme):
    without_dns = FakeInternet({}, {})
    without_dns.trust = internet.trust
    async with listening(internet, AddressRules(OPEN)) as port:
        environ = {f"{scheme}_proxy": f"http://127.0.0.1:{port}"}
        answers = [
            (await request(without_dns, AddressRules(OPEN), f"{scheme}://{host}/", environ))[:3]
            for host in ("public.example", "127.0.0.1", "intranet")
        ]
    assert answers == ["200", "403", "502"]
    assert (without_dns.dialled, internet.resolved) == ([], ["public.example"])


async def test_the_operators_proxy_gets_its_password_from_the_host(internet):
    environ = {"HTTP_PROXY": f"http://me:pw@127.0.0.1:{internet.ports[80]}"}
    await request(internet, AddressRules(OPEN), "http://public.example/a", environ)
    [(line, headers)] = internet.hits
    assert line == "GET http://public.example/a HTTP/1.1"
    assert headers["Proxy-Authorization"] == "Basic bWU6cHc="


def test_the_machine_knows_its_own_addresses():
    assert Internet().is_own(ip_address("127.0.0.1"))
    assert not Internet().is_own(ip_address("203.0.113.77"))
