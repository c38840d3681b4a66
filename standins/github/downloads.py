"""Short-lived signed links. As on GitHub they are on another origin and take no token."""

import secrets
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from standins import server


@dataclass(frozen=True)
class Download:
    content: bytes
    media_type: str
    expires: float


class Downloads:
    def __init__(self) -> None:
        self._links: dict[tuple[str, str], Download] = {}
        self._stack = ExitStack()

    @cached_property
    def url(self) -> str:
        """The download server's URL. It starts on first use, since most tests never need it."""
        app = Starlette(routes=[Route("/{path:path}", self._answer)])
        return self._stack.enter_context(server.serve(app))

    def sign(self, path: str, content: bytes, media_type: str, seconds: float) -> str:
        signature = secrets.token_urlsafe(48)
        self._links[path, signature] = Download(content, media_type, time.monotonic() + seconds)
        return f"{self.url}/{path}?jwt={signature}"

    def expire(self) -> None:
        self._links.clear()

    def close(self) -> None:
        self._stack.close()

    async def _answer(self, request: Request) -> Response:
        if "authorization" in request.headers:
            return Response("A signed link takes no Authorization header.", 400)
        link = self._links.get((request.path_params["path"], request.query_params.get("jwt", "")))
        if link is None or link.expires < time.monotonic():
            return Response("Not Found", 404)
        return Response(link.content, media_type=link.media_type)
