"""The routes."""

from fastapi import APIRouter, FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST

from bot.service.worker import Worker
from bot.web.webhook import webhook_routes


def create_app(worker: Worker, webhook_secret: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.include_router(webhook_routes(worker.queue, webhook_secret))
    app.include_router(_health_routes(worker))
    return app


def _health_routes(worker: Worker) -> APIRouter:
    router = APIRouter()

    @router.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @router.get("/readyz")
    async def readyz() -> JSONResponse:
        if await worker.is_ready():
            return JSONResponse({"status": "ok"})
        return JSONResponse({"status": "the database is out of reach"}, 503)

    @router.get("/metrics")
    async def metrics() -> Response:
        return Response((await worker.reading()).as_text(), media_type=CONTENT_TYPE_LATEST)

    return router
