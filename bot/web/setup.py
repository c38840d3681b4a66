"""The set-up pages. Only `reprobot setup` serves them, and a tunnel may make them public."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse

from bot.errors import ReprobotError
from bot.github.setup import LONGEST_NAME, NewApp, Proposal, install_url
from bot.report.web import render
from bot.web.errors import add_error_pages
from bot.web.responses import notice, page_response


class CodeRefused(ReprobotError):
    """GitHub has permanently refused to exchange this code for the App's keys."""


class SetupPages:
    def __init__(self) -> None:
        # The probe goes to whatever address is typed, so it shares nothing with the link.
        self.probe_path = f"/setup/probe/{secrets.token_urlsafe(16)}"
        self.probe_answer = secrets.token_urlsafe(16)
        self._link, self._state = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._offer: tuple[Proposal, Callable[[str], Awaitable[NewApp]]] | None = None
        self._finished: tuple[str, NewApp] | None = None
        self._is_public = False
        self._finish_lock = asyncio.Lock()
        self.app = FastAPI(openapi_url=None, redirect_slashes=False)
        add_error_pages(self.app)
        self.app.add_api_route(self.probe_path, self._probe)
        self.app.add_api_route("/setup/{link}", self._start)
        self.app.add_api_route("/setup/{link}/registered", self._registered)
        self.app.add_api_route("/webhook", _webhook_during_setup, methods=["POST"])

    def offer(self, proposal: Proposal, finish: Callable[[str], Awaitable[NewApp]]) -> None:
        """Enable the form. `finish` gets GitHub's code, and again on a reload if it failed."""
        self._offer = proposal, finish

    def link(self, base: str, *, public: bool) -> str:
        return f"{base}/setup/{self._link}{_via(public)}"

    async def _probe(self) -> Response:
        return PlainTextResponse(self.probe_answer, headers={"Cache-Control": "no-store"})

    async def _start(self, request: Request, link: str, via: str = "") -> Response:
        if not (self._offer and _same(link, self._link)):
            return _unknown()
        proposal, _ = self._offer
        if self._finished:
            return _done(self._finished[1])
        # A proxy may rewrite the Host header, but an ssh forward's port is known only from it.
        self._is_public = via == "public"
        base = proposal.public_url if self._is_public else str(request.base_url).rstrip("/")
        manifest = proposal.manifest(f"{self.link(base, public=False)}/registered")
        html = render(
            "setup.html",
            proposal=proposal,
            manifest=manifest,
            manifest_json=json.dumps(manifest),
            action=proposal.form_url(self._state),
            longest_name=LONGEST_NAME,
        )
        # The rule also covers redirects, and signing in to GitHub may lead to an identity provider.
        return page_response(html, form_action=f"{proposal.site} https:")

    async def _registered(self, link: str, code: str = "", state: str = "") -> Response:
        if not (self._offer and code and _same(link, self._link) and _same(state, self._state)):
            return _unknown()
        proposal, finish = self._offer
        async with self._finish_lock:
            try:
                self._finished = self._finished or (code, await finish(code))
            except ReprobotError as error:
                return self._failed(proposal, error)
        first_code, app = self._finished
        if code != first_code:
            text = f"This Reprobot already has {app.slug}. Delete the other at {proposal.apps_url}."
            return notice(409, "One App is enough", text)
        return _done(app)

    def _failed(self, proposal: Proposal, error: ReprobotError) -> Response:
        is_final = isinstance(error, CodeRefused)
        again = f"../{self._link}{_via(self._is_public)}" if is_final else ""
        html = render("setup_failed.html", proposal=proposal, cause=str(error), again=again)
        return page_response(html, 410 if is_final else 500)


async def _webhook_during_setup(request: Request) -> Response:
    """Answer a webhook during set-up: accept a ping, and refuse the rest for catch-up to find.

    GitHub pings a new App before its secret is known.
    """
    if request.headers.get("x-github-event") == "ping":
        return PlainTextResponse("Reprobot is being set up.")
    return PlainTextResponse("Reprobot is being set up, and `serve` has not started.", 503)


def _via(public: bool) -> str:
    return "?via=public" if public else ""


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _unknown() -> Response:
    return notice(404, "Not found", "Use the link that reprobot setup printed in your terminal.")


def _done(app: NewApp) -> Response:
    return page_response(render("setup_done.html", name=app.slug, install=install_url(app)))
