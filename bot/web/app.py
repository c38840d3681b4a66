"""The routes, and the service's life alongside them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from bot.service import Queue
from bot.web.webhook import webhook_routes


def create_app(queue: Queue, webhook_secret: str) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with queue.running():
            yield

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.include_router(webhook_routes(queue, webhook_secret))

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    return app
