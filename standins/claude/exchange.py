"""The HTTP response to one request, with the delays, faults and overloads that a test asks for."""

import asyncio
import math
import random
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from typing import Literal, get_args

from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from standins.claude import replies
from standins.claude.errors import ApiError, Json
from standins.claude.front import Front
from standins.claude.script import Step, say
from standins.claude.service import Accepted, MessagesService

PING_SECONDS = 10.0
_POLL_SECONDS = 0.01
Moment = Literal["at_once", "after_the_start", "in_the_reply"]


class DropConnection(Exception):
    """Raised to close the connection without finishing the response body."""


class EventStream(StreamingResponse):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self.stream_response(send)
        except DropConnection:
            return  # the server closes a connection whose response was left unfinished


class Exchange:
    def __init__(
        self,
        http: Request,
        front: Front,
        service: MessagesService,
        accepted: Accepted,
        closing: threading.Event,
    ) -> None:
        self._http = http
        self._front = front
        self._service = service
        self._accepted = accepted
        self._closing = closing
        self._request = accepted.prompt.request
        self._id = replies.identifier("req")
        self._headers = {front.id_header: self._id}

    async def answer(self, step: Step | Future[Step]) -> Response:
        if isinstance(step, Future):
            if self._request.stream:
                return self._respond(self._stream_later(step))
            await self._wait(step.done)
            step = _result_or_cancel(step)
        if not await self._delay(step.wait):
            return self._front.refuse(_shutdown_error())
        if step.error:
            return self._front.refuse(step.error)
        if step.fault and not self._request.stream:
            raise ApiError(f"The script's `{step.fault}` fault needs a streaming request")
        usage = replies.with_counts(step, self._service.read(self._accepted))
        if self._request.stream:
            opening = replies.opening(self._request.model, usage)
            return self._respond(self._stream(step, usage, opening))
        reply = self._service.write(self._accepted, step, usage)
        return JSONResponse(reply.message(self._request.model), headers=self._headers)

    def overload(self, moment: Moment) -> Response:
        """Respond with HTTP 200, then send an overload error inside the stream."""
        if moment == "at_once":
            return self._respond(self._stream(Step(fault="error_event"), {}))
        step = say("I will look at" if moment == "in_the_reply" else "").broken("error_event")
        usage = self._service.read(self._accepted)
        return self._respond(self._stream(step, usage, replies.opening(self._request.model, usage)))

    def _respond(self, chunks: AsyncIterator[bytes]) -> Response:
        return EventStream(chunks, headers=self._headers, media_type=self._front.media_type)

    async def _stream(self, step: Step, usage: Json, *opening: Json) -> AsyncIterator[bytes]:
        if step.fault == "no_events":
            return
        events = [*opening, *self._service.write(self._accepted, step, usage).events()]
        if step.fault not in (None, "malformed_json"):
            while events and events[-1]["type"].endswith(("_stop", "message_delta")):
                events.pop()
        if step.fault == "error_event":
            events.append(ApiError("Overloaded", 529).body(self._id))
        data = self._front.encode(events)
        # A network can split the data anywhere, even inside a character.
        yield data[: len(data) // 2]
        yield data[len(data) // 2 :]
        if step.fault == "silent":
            await self._wait(lambda: False)
        if step.fault == "dropped":
            raise DropConnection

    async def _stream_later(self, future: Future[Step]) -> AsyncIterator[bytes]:
        usage = self._service.read(self._accepted)
        yield self._front.encode([replies.opening(self._request.model, usage)])
        while await self._wait(future.done, PING_SECONDS) and not future.done():
            yield self._front.encode([{"type": "ping"}])
        step = _result_or_cancel(future)
        if step.error:
            yield self._front.encode([step.error.body(self._id)])
        else:
            async for chunk in self._stream(step, usage):
                yield chunk

    async def _delay(self, wait: float | threading.Event) -> bool:
        if isinstance(wait, threading.Event):
            return await self._wait(wait.is_set)
        return await self._wait(lambda: False, wait)

    async def _wait(self, ready: Callable[[], bool], seconds: float = math.inf) -> bool:
        """Wait for `ready()` or the timeout. Return False if the client or server quits first."""
        deadline = time.monotonic() + seconds
        while not ready() and time.monotonic() < deadline:
            if self._closing.is_set() or await self._http.is_disconnected():
                return False
            await asyncio.sleep(_POLL_SECONDS)
        return True


def _result_or_cancel(future: Future[Step]) -> Step:
    """Return the future's step. Cancel a pending one, to tell its owner that nobody is waiting."""
    return Step(error=_shutdown_error()) if future.cancel() else future.result()


def _shutdown_error() -> ApiError:
    return ApiError("The stand-in is shutting down", 503)


class Overloads:
    """The choice of which streams fail. None does until `at_random` is called."""

    def __init__(self) -> None:
        self.count = 0
        """The number of streams that have failed."""
        self._rate = 0.0
        self._chance = random.Random(0)

    def at_random(self, rate: float, *, seed: int = 0) -> None:
        """Fail the fraction `rate` of streams from now on."""
        self._rate, self._chance = rate, random.Random(seed)

    def draw(self) -> Moment | None:
        """Return the point at which the next stream fails, or None if it does not fail."""
        if self._chance.random() >= self._rate:
            return None
        self.count += 1
        moment: Moment = self._chance.choice(get_args(Moment))
        return moment
