"""The ASGI app, which records each request, applies any fault, and handles it on a thread."""

import asyncio
import json
import re
import time

from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import Receive, Scope, Send

from standins.github.api import git_http, graph, lfs, pages, rest, token_lag
from standins.github.api.endpoints import (
    actions,
    apps,
    checks,
    collaborators,
    comments,
    commits,
    git_data,
    issues,
    labels,
    pulls,
    reactions,
    rendering,
    repos,
    reviews,
)
from standins.github.refusal import Refusal, found
from standins.github.site import GitHub, Request

MODULES = (
    *(apps, repos, collaborators, issues, labels, comments, reactions, rendering),
    *(pulls, reviews, checks, actions, commits, git_data, graph),
)
ROUTES = [route for module in MODULES for route in module.routes]
ENTERPRISE_API = re.compile(r"/api(?:(?=/graphql$)|/v3(?!/graphql$))(/.*)", re.DOTALL)


class Api:
    def __init__(self, github: GitHub) -> None:
        self._github = github

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        incoming = HttpRequest(scope, receive)
        try:
            body = await incoming.body()
        except ClientDisconnect:
            return
        query, headers = dict(incoming.query_params), dict(incoming.headers)
        request = Request(incoming.method, scope["path"], query, headers, time.monotonic())
        request.json = _json(body)
        self._github.requests.append(request)
        response = await self._answer_with_faults(request, body)
        request.status = response.status_code
        await response(scope, receive, send)

    async def _answer_with_faults(self, request: Request, body: bytes) -> Response:
        fault = self._github.faults.draw(request.method, request.path)
        response = None
        if fault:
            if fault.after_write:
                response = await asyncio.to_thread(self._answer, request, body)
            await asyncio.sleep(fault.delay)
            if fault.refusal:
                return _refuse(request, fault.refusal())
        return response or await asyncio.to_thread(self._answer, request, body)

    def _answer(self, request: Request, body: bytes) -> Response:
        try:
            with self._github.lock:
                if refused := token_lag.answer(self._github, request):
                    return refused
            if git_http.PATH.fullmatch(request.path):
                return git_http.answer(self._github, request, body)
            with self._github.lock:
                if lfs.PATH.fullmatch(request.path):
                    return lfs.answer(self._github, request)
                if pages.serves(request.path):
                    return pages.answer(self._github, request, body)
                if self._github.enterprise:
                    request.path = found(ENTERPRISE_API.fullmatch(request.path))[1]
                return rest.answer(self._github, ROUTES, request, body)
        except Refusal as refusal:
            return _refuse(request, refusal)


def _json(body: bytes) -> object:
    try:
        value = json.loads(body)
        json.dumps(value, ensure_ascii=False).encode()  # half a surrogate pair is not text
    except ValueError:
        return None
    return value


def _refuse(request: Request, refusal: Refusal) -> Response:
    status, message = refusal.status, refusal.body["message"]
    if git_http.PATH.fullmatch(request.path):
        return Response(message, status, refusal.headers, "text/plain")
    if status in (502, 503, 504):  # these come from the proxy in front of GitHub
        return HTMLResponse(f"<html><body><h1>{status} {message}</h1></body></html>", status)
    if request.path == "/graphql" and refusal.headers.get("x-ratelimit-remaining") == "0":
        errors = [{"type": "RATE_LIMITED", "message": message}]
        return JSONResponse({"errors": errors}, 200, refusal.headers)
    return JSONResponse(refusal.body, status, refusal.headers)
