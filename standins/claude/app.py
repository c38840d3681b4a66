"""The Claude stand-in's server: validate a request, take the script's next step, and reply."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Self

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from standins import server
from standins.claude.errors import ApiError, Json
from standins.claude.exchange import Exchange, Overloads
from standins.claude.front import API_KEY, Front
from standins.claude.player import Player
from standins.claude.script import Script, say
from standins.claude.service import MessagesService


class StandIn(Player):
    """A scripted Messages API server that records the requests it receives."""

    api_key = API_KEY

    def __init__(self, script: Script) -> None:
        super().__init__(script)
        self.url = ""
        self.requests: list[Json] = []
        """The body of each valid request that reached the script, whatever it then answered."""
        self.refused: list[ApiError] = []
        """Each error that the script did not ask for."""
        self.warmup_requests = 0
        """The number of cache-warming requests (`max_tokens` <= 1), which use no script step."""
        self.clock: Callable[[], float] = time.monotonic
        """The clock for cache expiry. A test may replace it."""
        self.overloads = Overloads()
        """The overload injector. Streams it fails use no script step and are not in `requests`."""
        self._service = MessagesService(lambda: self.clock())
        self._closing = threading.Event()

    @contextmanager
    def running(self, port: int, other_fronts: Sequence[Front] = ()) -> Iterator[Self]:
        fronts = (Front(), *other_fronts)
        routes = [
            *(Route(f.route, partial(self._messages, f), methods=["POST"]) for f in fronts),
            Route("/{path:path}", self._not_found, methods=["GET", "POST"]),
        ]
        app = Starlette(routes=routes, exception_handlers={ApiError: self._refuse})
        with server.serve(app, port) as self.url:
            try:
                yield self
            finally:
                self._closing.set()
        self.raise_script_failure()

    async def _messages(self, front: Front, http: Request) -> Response:
        http.state.front = front
        try:
            data = await http.body()
        except ClientDisconnect:
            return Response(status_code=499)
        body = front.admit(http, data)
        accepted = self._service.accept(body)
        exchange = Exchange(http, front, self._service, accepted, self._closing)
        if accepted.prompt.request.stream and (moment := self.overloads.draw()):
            return exchange.overload(moment)
        if accepted.prompt.request.max_tokens <= 1:
            self.warmup_requests += 1
            return await exchange.answer(say("Cut off"))
        # Each request repeats the history; sharing its messages keeps the record small.
        body["messages"] = [message.sent for message in accepted.prompt.messages]
        self.requests.append(body)
        return await exchange.answer(await self.next_step(body))

    async def _not_found(self, http: Request) -> Response:
        raise ApiError(f"Not found: {http.method} {http.url.path}", 404)

    async def _refuse(self, http: Request, error: Exception) -> Response:
        assert isinstance(error, ApiError)
        self.refused.append(error)
        return getattr(http.state, "front", Front()).refuse(error)


def serve(
    script: Script = (), *, port: int = 0, other_fronts: Sequence[Front] = ()
) -> AbstractContextManager[StandIn]:
    """Run the stand-in. On exit, re-raise the first exception from a callable in the script."""
    return StandIn(script).running(port, other_fronts)
