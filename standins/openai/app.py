"""The Chat Completions stand-in's server: validate a request, take the next step, and stream it."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import accumulate
from typing import Self

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

import standins.server
from standins.claude.errors import ApiError, Json
from standins.claude.exchange import DropConnection, EventStream
from standins.claude.player import Player
from standins.claude.script import Script, Step
from standins.openai.chunks import chunks, count
from standins.openai.rules import check_request, parts_of
from standins.openai.servers import OPENAI, Server

_TOKENS_PER_IMAGE = 800
_POLL_SECONDS = 0.01
_SERVER_ERROR = ApiError("The server had an error while processing your request.", 500)


class StandIn(Player):
    """A scripted Chat Completions server that records the requests it receives."""

    api_key = "sk-proj-stand-in-not-a-real-key"

    def __init__(self, script: Script, server: Server) -> None:
        super().__init__(script)
        self.server = server
        """The kind of server that answers. A test may replace it."""
        self.url = ""
        """The base URL, which ends in /v1."""
        self.requests: list[Json] = []
        """The body of each valid request that reached the script."""
        self.refused: list[ApiError] = []
        """Each error that the script did not ask for."""
        self.authorization: str | None = None
        """The Authorization header of the last request."""
        self._cached: set[int] = set()

    @contextmanager
    def running(self) -> Iterator[Self]:
        routes = [
            Route("/v1/chat/completions", self._complete, methods=["POST"]),
            Route("/v1/models", self._models),
        ]
        app = Starlette(routes=routes, exception_handlers={ApiError: self._refuse})
        with standins.server.serve(app) as url:
            self.url = f"{url}/v1"
            yield self
        self.raise_script_failure()

    async def _models(self, http: Request) -> Response:
        self._authenticate(http)
        return JSONResponse({"object": "list", "data": [self.server.listing()]})

    async def _complete(self, http: Request) -> Response:
        self._authenticate(http)
        if http.headers.get("content-type") != "application/json":
            raise ApiError("We could not parse the JSON body of your request.")
        body = await http.json()
        check_request(body)
        parts = (part for message in body["messages"] for part in parts_of(message))
        self.server.check(body, has_images=any(part["type"] == "image_url" for part in parts))
        prefixes = _prefixes(body)
        prompt, limit = self.server.fit(body, prefixes[-1][1])
        self.requests.append(body)
        step = await self.next_step(body)
        if not isinstance(step, Step) or step.wait:
            raise ApiError("This stand-in cannot delay a reply")
        if step.error:
            return self._error(step.error)
        cached = max((tokens for key, tokens in prefixes if key in self._cached), default=0)
        self._cached.add(prefixes[-1][0])
        events = chunks(step, self.server, prompt=prompt, cached=min(cached, prompt), limit=limit)
        if step.fault not in (None, "malformed_json"):
            del events[-3:]
        elif not (
            self.server.reports_usage and body.get("stream_options", {}).get("include_usage")
        ):
            events.pop()
        return EventStream(
            self._stream(http, step, events), headers=_headers(), media_type="text/event-stream"
        )

    async def _stream(self, http: Request, step: Step, events: list[Json]) -> AsyncIterator[bytes]:
        if step.fault == "no_events":
            return
        if step.fault == "error_event":
            events.append(self.server.error_body(_SERVER_ERROR))
        lines = (f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events)
        data = "".join(lines).encode()
        # A network can split the data anywhere, even inside a character.
        yield data[: len(data) // 2]
        yield data[len(data) // 2 :]
        while step.fault == "silent" and not await http.is_disconnected():  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        if step.fault == "dropped":
            raise DropConnection
        if step.fault != "ends_early":
            yield b"data: [DONE]\n\n"

    def _authenticate(self, http: Request) -> None:
        self.authorization = http.headers.get("authorization")
        if not self.server.needs_key:
            return
        if not self.authorization:
            raise ApiError("You didn't provide an API key.", 401)
        if (key := self.authorization.removeprefix("Bearer ")) != self.api_key:
            shown = f"{key[:8]}****{key[-4:]}" if len(key) > 20 else key
            raise ApiError(f"Incorrect API key provided: {shown}.", 401, "invalid_api_key")

    async def _refuse(self, _: Request, error: Exception) -> Response:
        assert isinstance(error, ApiError)
        self.refused.append(error)
        return self._error(error)

    def _error(self, error: ApiError) -> Response:
        return JSONResponse(self.server.error_body(error), error.status, _headers() | error.headers)


def serve(script: Script = (), *, server: Server = OPENAI) -> AbstractContextManager[StandIn]:
    """Run the stand-in. On exit, re-raise the first exception from a callable in the script."""
    return StandIn(script, server).running()


def _headers() -> dict[str, str]:
    return {"x-request-id": f"req_{secrets.token_hex(16)}"}


def _prefixes(body: Json) -> list[tuple[int, int]]:
    """Return the hash and the tokens of the prompt up to the tools, and up to each message."""
    tools = json.dumps(body.get("tools", []))
    return list(
        accumulate(
            body["messages"],
            lambda so_far, message: (
                hash((so_far[0], json.dumps(message))),
                so_far[1] + _tokens(message),
            ),
            initial=(hash(tools), count(tools)),
        )
    )


def _tokens(message: Json) -> int:
    sizes = (count(p["text"]) if "text" in p else _TOKENS_PER_IMAGE for p in parts_of(message))
    return sum(sizes) + count(json.dumps(message | {"content": ""}))
