"""A GitHub that has no App of ours yet, and a tunnel whose public name is never looked up."""

import socket
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
from starlette.requests import Request
from starlette.responses import Response

import standins.github
from standins import server

PUBLIC = "http://reprobot.example.org"


class Tunnel:
    """A fake tunnel. As the HTTP proxy, it receives every request for a non-loopback name."""

    def __init__(self, inside):
        self.inside = inside
        self.faults = []  # answers to give first
        self.seen = []

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            request = Request(scope, receive)
            self.seen.append(str(request.url))
            response = self.faults.pop(0) if self.faults else await self.forward(request)
            await response(scope, receive, send)

    async def forward(self, request):
        if not str(request.url).startswith(f"{PUBLIC}/"):
            return Response("Somebody else's site")
        async with httpx.AsyncClient(trust_env=False, verify=False) as client:
            try:
                reply = await client.get(str(request.url).replace(PUBLIC, self.inside))
            except httpx.ConnectError:
                return Response(status_code=502)
        return Response(reply.content, reply.status_code, reply.headers)


@contextmanager
def open_scene(folder):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    tunnel = Tunnel(f"http://127.0.0.1:{port}")
    with (
        standins.github.serve(folder / "github", permissions={}, events=[]) as github,
        server.serve(tunnel) as proxy,
    ):
        github.enterprise, github.tunnels = True, {PUBLIC: tunnel.inside}
        proxies = [f"{scheme}_proxy" for scheme in ("http", "https", "all")]
        environment = dict.fromkeys([*proxies, *map(str.upper, proxies)], proxy)
        environment["REPROBOT_DATA_DIR"] = str(folder / "data")
        yield SimpleNamespace(
            github=github, tunnel=tunnel, port=port, environment=environment, data=folder / "data"
        )
