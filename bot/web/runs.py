"""GET /runs/ID/KEY: one run's page, for whoever has the link."""

import asyncio
import re
import secrets
from collections.abc import Callable

from fastapi import APIRouter, Request, Response

from bot.report.run_log.log import RunLog
from bot.report.web import as_json, run_page
from bot.service.context import Context
from bot.service.run_page import log_of, surroundings_of
from bot.store import Journal, Run
from bot.web.access import is_operator
from bot.web.responses import download, no_such_run, page_response

AT_ONCE = 2
"""Pages rendered at once. Links are public, and readers must not slow runs and deliveries."""


def run_routes(context: Context) -> APIRouter:
    router, turn = APIRouter(), asyncio.Semaphore(AT_ONCE)

    async def answer(run: Run, respond: Callable[[RunLog], Response]) -> Response:
        async with turn:
            journal = await context.journal_of(run.id)
            log = log_of(run, journal, context.redact, context.settings.github_url)
            return await asyncio.to_thread(respond, log)

    @router.get("/runs/{run_id}/{name}")
    async def page(
        request: Request, run_id: str, name: str, since: int = 0, version: str = ""
    ) -> Response:
        key, dot, form = name.partition(".")
        run = await _find(context, run_id, key)
        if not run or dot + form not in ("", ".json", ".patch"):
            return no_such_run()
        file = f"run-{run.id}.{form}"
        if form == "json":
            return await answer(run, lambda log: download(as_json(log), file, "application/json"))
        if form == "patch":
            return await answer(run, lambda log: download(log.patch, file, "text/x-diff"))
        around = await surroundings_of(context, run)
        if version == around.version and since >= await Journal.length(context.database, run.id):
            return Response(status_code=204, headers={"Cache-Control": "no-store"})
        links_to_list = not since and await is_operator(context, request)
        return await answer(
            run, lambda log: page_response(run_page(log, key, since, around, links_to_list))
        )

    return router


async def _find(context: Context, run_id: str, key: str) -> Run | None:
    run = await context.store.runs.newest(id=run_id) if re.fullmatch(r"\w+", run_id) else None
    return run if run and secrets.compare_digest(key.encode(), run.key.encode()) else None
