"""GET /runs/: every run, for whoever has the operator's token or a cookie signed with it."""

import asyncio
import hmac
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from bot.report.cleaning import Redact, cleaned
from bot.report.figures import count
from bot.report.run_log.page import render
from bot.report.run_log.page.plots import STATES, Point, plots
from bot.service.context import Context
from bot.settings import reveal
from bot.store import Run
from bot.web.responses import notice, page_response

PAGE_SIZE = 50
PERIODS = (7, 30, 90, 365)
_LONGEST_FORM = 4_000
_COOKIE = "reprobot_operator"
_SESSION_SECONDS = 7 * 86_400


class RunFilter(BaseModel):
    """The run list's query parameters: its filters and page number."""

    repo: str = ""
    state: str = ""
    q: str = ""
    days: Annotated[int, Field(ge=1, le=3_650)] = 30
    page: Annotated[int, Field(ge=1)] = 1

    def takes(self, run: Run) -> bool:
        words = f"{run.title} #{run.issue} #{run.pull or ''} {run.id}".casefold()
        return (
            self.repo.casefold() in ("", run.repository.casefold())
            and self.state in ("", run.public_state)
            and self.q.strip().casefold() in words
        )


def operator_routes(context: Context) -> APIRouter:
    """Build the operator's routes. Their URLs are relative, so that a proxy may add a prefix."""
    router, token = APIRouter(), reveal(context.settings.operator_token)

    @router.get("/runs")
    async def without_the_slash() -> Response:
        return RedirectResponse("runs/")

    @router.get("/runs/")
    async def every_run(request: Request, wanted: Annotated[RunFilter, Query()]) -> Response:
        if not token or not _is_operator(request, token):
            return _refusal(token, refused=False)
        runs, pulls = await context.store.runs.find(), await context.store.pull_states()
        return page_response(await asyncio.to_thread(_page, runs, pulls, wanted, context.redact))

    @router.post("/runs/sign-in")
    async def sign_in(request: Request) -> Response:
        if not token or not _is_token(await _given_token(request), token):
            return _refusal(token, refused=True)
        response = RedirectResponse("./", 303)
        is_secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
        cookie = _COOKIE, _new_cookie(token), _SESSION_SECONDS
        response.set_cookie(*cookie, secure=is_secure, httponly=True, samesite="lax")
        return response

    @router.post("/runs/sign-out")
    async def sign_out() -> Response:
        response = RedirectResponse("./", 303)
        response.delete_cookie(_COOKIE)
        return response

    return router


def _refusal(token: str, *, refused: bool) -> Response:
    if not token:
        return notice(403, "This page is off", "Set REPROBOT_OPERATOR_TOKEN to turn it on.")
    response = page_response(render("sign_in.html", refused=refused), 401)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def _given_token(request: Request) -> str:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LONGEST_FORM:
            return ""
    return parse_qs(body.decode(errors="replace")).get("token", [""])[0]


def _page(every: Sequence[Run], pulls: Mapping[str, str], wanted: RunFilter, redact: Redact) -> str:
    today = datetime.now(UTC).date()
    first = today - timedelta(wanted.days - 1)
    runs = [run for run in reversed(every) if run.created_at.date() >= first and wanted.takes(run)]
    points = [Point(r.created_at.date(), r.public_state, r.cost_usd, pulls.get(r.id)) for r in runs]
    start, query = (wanted.page - 1) * PAGE_SIZE, wanted.model_dump()
    repositories = sorted({run.repository for run in every}, key=str.casefold)
    return render(
        "runs.html",
        wanted=wanted,
        repositories=[("", "All"), *zip(repositories, repositories, strict=True)],
        states=[("", "Any"), *((state, state.replace("_", " ")) for state in STATES)],
        periods=[(days, count(days, "day")) for days in sorted({*PERIODS, wanted.days})],
        plots=plots(points, first, today),
        runs=runs[start : start + PAGE_SIZE],
        pulls=pulls,
        redact=partial(cleaned, redact=redact),
        newer=start and query | {"page": wanted.page - 1},
        older=len(runs) > start + PAGE_SIZE and query | {"page": wanted.page + 1},
    )


def _is_token(given: str, token: str) -> bool:
    return hmac.compare_digest(given.strip().encode(), token.encode())


def _new_cookie(token: str) -> str:
    """Return a signed session cookie. It does not reveal the token, and a new token revokes it."""
    return _signed(str(int(time.time()) + _SESSION_SECONDS), token)


def _is_operator(request: Request, token: str) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and _is_token(given, token):
        return True
    cookie = request.cookies.get(_COOKIE, "")
    expiry = cookie.partition(".")[0]
    return _is_token(cookie, _signed(expiry, token)) and int(expiry) > time.time()


def _signed(expiry: str, token: str) -> str:
    return f"{expiry}.{hmac.digest(token.encode(), f'operator {expiry}'.encode(), 'sha256').hex()}"
