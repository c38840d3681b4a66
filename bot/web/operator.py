"""The operator's routes: the list of runs, signing in and out, and revoking links."""

import math
from collections.abc import Awaitable, Callable
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from bot.errors import UsageError
from bot.report.web import render
from bot.service.context import Context
from bot.store import Run
from bot.store.access import SESSION_SECONDS
from bot.text import printable
from bot.web.access import COOKIE, Access, access_of, sessions_of, try_token
from bot.web.errors import bad_address
from bot.web.responses import no_such_run, notice, page_response
from bot.web.run_list import ListQuery, list_page

_LONGEST_FORM = 4_000


def operator_routes(context: Context) -> APIRouter:
    """Build the operator's routes. Their URLs are relative, so that a proxy may add a prefix."""
    router, pages = APIRouter(), _OperatorPages(context)
    router.add_api_route("/", _to_the_list)
    router.add_api_route("/runs", _to_the_list)
    router.add_api_route("/runs/", pages.list_runs)
    forms = {
        "sign-in": pages.sign_in,
        "sign-out": pages.sign_out,
        "revoke": pages.revoke,
        "publish": pages.publish,
    }
    for name, handler in forms.items():
        router.add_api_route(f"/runs/{name}", handler, methods=["POST"])
        router.add_api_route(f"/runs/{name}", _back_to_the_list)  # from a bookmark or the history
    return router


class _OperatorPages:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def list_runs(self, request: Request, wanted: Annotated[ListQuery, Query()]) -> Response:
        if not (access := await access_of(self._context, request)).is_granted:
            return self._refusal(request, access)
        try:
            return page_response(await list_page(self._context, wanted))
        except UsageError as error:
            return bad_address(str(error))

    async def sign_in(self, request: Request) -> Response:
        access = await try_token(self._context, request, await _field(request, "token"))
        if not access.is_granted:
            return self._refusal(request, access, was_wrong=True)
        response = _back_to_the_list(request)
        is_secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
        cookie = COOKIE, await sessions_of(self._context).start(), SESSION_SECONDS
        response.set_cookie(*cookie, secure=is_secure, httponly=True, samesite="lax")
        return response

    async def sign_out(self, request: Request) -> Response:
        if cookie := request.cookies.get(COOKIE):
            await sessions_of(self._context).end(cookie)
        response = _back_to_the_list(request)
        response.delete_cookie(COOKIE)
        return response

    async def revoke(self, request: Request) -> Response:
        return await self._change_links(request, self._context.store.runs.revoke_links)

    async def publish(self, request: Request) -> Response:
        return await self._change_links(request, self._context.store.runs.publish_links)

    async def _change_links(
        self, request: Request, change: Callable[[Run], Awaitable[object]]
    ) -> Response:
        # The cookie is SameSite, but a form on a neighbouring subdomain would still send it.
        if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
            return notice(403, "Nothing was changed", "Use the button in the list of runs.")
        if not (access := await access_of(self._context, request)).is_granted:
            return self._refusal(request, access)
        run_id = printable(await _field(request, "run"))
        if not (run := await self._context.store.runs.newest(id=run_id)):
            return no_such_run()
        await change(run)
        return RedirectResponse(f"./{_query(request)}#run-{run.id}", 303)

    def _refusal(self, request: Request, access: Access, *, was_wrong: bool = False) -> Response:
        if not self._context.settings.operator_token:
            return notice(403, "This page is off", "Set REPROBOT_OPERATOR_TOKEN to turn it on.")
        minutes = math.ceil(access.wait_seconds / 60)
        html = render("sign_in.html", refused=was_wrong, minutes=minutes, query=_query(request))
        response = page_response(html, 429 if minutes else 401)
        response.headers["WWW-Authenticate"] = "Bearer"
        if minutes:
            response.headers["Retry-After"] = str(access.wait_seconds)
        return response


def _query(request: Request) -> str:
    return f"?{request.url.query}" if request.url.query else ""


def _to_the_list(request: Request) -> Response:
    return RedirectResponse(f"runs/{_query(request)}")


def _back_to_the_list(request: Request) -> Response:
    """Redirect to the list, with the filter that the request carries."""
    return RedirectResponse(f"./{_query(request)}", 303)


async def _field(request: Request, name: str) -> str:
    """Return a field of the posted form. Anyone can post, so a long form counts as empty."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LONGEST_FORM:
            return ""
    return dict(parse_qsl(body.decode(errors="replace"))).get(name, "")
