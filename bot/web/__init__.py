"""The service's FastAPI application, with its health and metrics routes."""

from fastapi import FastAPI, Response
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST

from bot.service.workers.worker import Worker
from bot.settings import reveal
from bot.web.errors import add_error_pages
from bot.web.operator import operator_routes
from bot.web.runs import run_routes
from bot.web.webhook import webhook_routes


def create_app(worker: Worker) -> FastAPI:
    app, context = FastAPI(openapi_url=None), worker.context
    app.add_middleware(GZipMiddleware, compresslevel=1)
    add_error_pages(app)
    app.include_router(webhook_routes(worker.queue, reveal(context.settings.webhook_secret)))
    app.include_router(operator_routes(context))
    app.include_router(run_routes(context))

    @app.api_route("/healthz", methods=["GET", "HEAD"])
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @app.api_route("/readyz", methods=["GET", "HEAD"])
    async def readyz() -> JSONResponse:
        problem = await worker.why_not_ready()
        return JSONResponse({"status": problem or "ok"}, 503 if problem else 200)

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response((await worker.collect_metrics()).as_text(), media_type=CONTENT_TYPE_LATEST)

    return app
