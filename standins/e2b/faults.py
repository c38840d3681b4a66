"""Fault injection for chosen or random requests. Patterns match text like "POST /v2/sandboxes"."""

import asyncio
import random
import re
import socket
import struct
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send


@dataclass(frozen=True)
class Fault:
    kind: Literal["error", "page", "reset", "break", "cut", "hang"]
    """How the request fails.

    An `error` is E2B's JSON and a `page` a load balancer's HTML. A `reset` drops the connection
    before any response and a `break` in the middle of one. A `cut` ends a stream early, but
    cleanly.
    """
    status: int = 0
    after: bool = False
    """Whether the request takes effect before failing. It always does with `break` and `cut`."""
    message: str = "injected fault"

    def __str__(self) -> str:
        return f"{self.kind} {self.status or ''}".strip() + " after" * self.after


TRANSIENT = (
    Fault("reset"),
    Fault("reset", after=True),
    Fault("break"),
    Fault("cut"),
    Fault("error", 429),
    *(Fault("error", status, after) for status in (500, 502, 503) for after in (False, True)),
    Fault("error", 502, message="The sandbox was not found"),
    Fault("page", 502),
    Fault("page", 503),
    Fault("page", 504, after=True),
)


@dataclass
class _Planned:
    fault: Fault
    pattern: str
    times: int


@dataclass
class Faults:
    seen: list[str] = field(default_factory=list)
    """Every request so far."""
    injected: Counter[str] = field(default_factory=Counter)
    """The number of faults injected, by kind."""
    _planned: list[_Planned] = field(default_factory=list)
    _rate: float = 0.0
    _random: random.Random = field(default_factory=random.Random)

    def at_random(self, rate: float, *, seed: int) -> None:
        """Inject a TRANSIENT fault into the fraction `rate` of requests, until `clear`."""
        self._rate, self._random = rate, random.Random(seed)

    def plan(self, pattern: str, fault: Fault, *, times: int = 1) -> None:
        self._planned.append(_Planned(fault, pattern, times))

    def fail(self, pattern: str, status: int, *, times: int = 1, after: bool = False) -> None:
        """Fail matching requests with `status`. With `after`, they take effect first."""
        self.plan(pattern, Fault("error", status, after), times=times)

    def hang(self, pattern: str = "Process/Start", *, times: int = 1) -> None:
        """Block matching requests until `clear` is called."""
        self.plan(pattern, Fault("hang"), times=times)

    def cut(self, pattern: str = "Process/Start", *, times: int = 1) -> None:
        """End a matching request's streamed response after its first message."""
        self.plan(pattern, Fault("cut"), times=times)

    def clear(self) -> None:
        self._planned.clear()
        self._rate = 0.0

    def take(self, request: str) -> Fault | None:
        self.seen.append(request)
        for planned in self._planned:
            if planned.times and re.search(planned.pattern, request):
                planned.times -= 1
                return planned.fault
        return self._random.choice(TRANSIENT) if self._random.random() < self._rate else None

    def holds(self, fault: Fault) -> bool:
        return any(each.fault is fault for each in self._planned)


@dataclass(frozen=True)
class FaultMiddleware:
    """Fault middleware. It must be outermost, to reach the socket through uvicorn's `send`."""

    app: ASGIApp
    faults: Faults

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_request = scope["type"] == "http"
        fault = self.faults.take(f"{scope['method']} {scope['path']}") if is_request else None
        if fault is None:
            return await self.app(scope, receive, send)
        self.faults.injected[str(fault)] += 1
        if fault.kind == "hang":
            while self.faults.holds(fault):  # noqa: ASYNC110 (it is cleared from another thread)
                await asyncio.sleep(0.02)
            return await self.app(scope, receive, send)
        exchange = _Exchange(fault, scope, receive, send)
        if fault.after or fault.kind in ("break", "cut"):
            return await self.app(scope, receive, exchange.intercept)
        return await exchange.fail()


@dataclass
class _Exchange:
    fault: Fault
    scope: Scope
    receive: Receive
    send: Send
    _head: Message = field(default_factory=dict)
    _failed: bool = False

    async def intercept(self, message: Message) -> None:
        """Fail at the first part of the body, by which time a command has only just started."""
        if message["type"] == "http.response.start":
            self._head = message
        elif not self._failed:
            self._failed = True
            await (self.fail() if self.fault.after else self._send_part(message))

    async def fail(self) -> None:
        if self.fault.kind == "reset":
            await self._reset()
        else:
            await self._refusal()(self.scope, self.receive, self.send)

    def _refusal(self) -> Response:
        status = self.fault.status
        if self.fault.kind == "page":
            return HTMLResponse(f"<html><body><h1>Error: Server Error ({status})</h1>", status)
        return JSONResponse({"code": status, "message": self.fault.message}, status)

    async def _send_part(self, first: Message) -> None:
        body, is_stream = first.get("body", b""), first.get("more_body", False)
        if body:
            await self.send(self._head)
            ends_cleanly = is_stream and self.fault.kind == "cut"
            part = body if is_stream else body[: len(body) // 2]
            await self.send({**first, "body": part, "more_body": not ends_cleanly})
            if ends_cleanly:
                return
            await asyncio.sleep(0.02)  # a reset discards what the client has not yet read
        await self._reset()

    async def _reset(self) -> None:
        cycle: Any = self.send.__self__  # type: ignore[attr-defined]
        if not cycle.transport.is_closing():
            connection = cycle.transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            cycle.transport.abort()
        await asyncio.sleep(0)  # for uvicorn to notice, or it logs that no answer was given
