"""Making chosen requests go wrong. A request is named like "POST /v2/sandboxes"."""

import asyncio
import re
from dataclasses import dataclass, field

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


@dataclass
class _Fault:
    pattern: str
    times: int
    status: int = 0
    after: bool = False
    cut: bool = False


@dataclass
class Faults:
    seen: list[str] = field(default_factory=list)
    """Every request so far."""
    _planned: list[_Fault] = field(default_factory=list)

    def fail(self, pattern: str, status: int, *, times: int = 1, after: bool = False) -> None:
        """Answer with an error. With `after`, the request has its effect first."""
        self._planned.append(_Fault(pattern, times, status, after))

    def hang(self, pattern: str = "Process/Start", *, times: int = 1) -> None:
        """Give no answer until `clear` is called."""
        self._planned.append(_Fault(pattern, times))

    def cut(self, pattern: str = "Process/Start", *, times: int = 1) -> None:
        """End a streamed answer after its first message."""
        self._planned.append(_Fault(pattern, times, cut=True))

    def clear(self) -> None:
        self._planned.clear()

    def take(self, request: str) -> _Fault | None:
        self.seen.append(request)
        for fault in self._planned:
            if fault.times and re.search(fault.pattern, request):
                fault.times -= 1
                return fault
        return None

    def holds(self, fault: _Fault) -> bool:
        return any(each is fault for each in self._planned)


@dataclass(frozen=True)
class Faulty:
    app: ASGIApp
    faults: Faults

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_request = scope["type"] == "http"
        fault = self.faults.take(f"{scope['method']} {scope['path']}") if is_request else None
        if fault is None:
            await self.app(scope, receive, send)
        elif fault.cut:
            await self.app(scope, receive, _first_message_only(send))
        elif fault.status:
            if fault.after:
                await self.app(scope, receive, _discard)
            body = {"code": fault.status, "message": "injected fault"}
            await JSONResponse(body, fault.status)(scope, receive, send)
        else:
            while self.faults.holds(fault):  # noqa: ASYNC110 (it is cleared from another thread)
                await asyncio.sleep(0.02)
            await self.app(scope, receive, send)


async def _discard(message: Message) -> None:
    pass


def _first_message_only(send: Send) -> Send:
    ended = False

    async def cutting(message: Message) -> None:
        nonlocal ended
        if not ended:
            ended = message["type"] == "http.response.body"
            await send({**message, "more_body": False} if ended else message)

    return cutting
