"""The `reprobot serve` and `reprobot worker` commands."""

import asyncio
import logging
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

import structlog
import uvicorn

from bot.cli.logs import configure_logs
from bot.cli.wiring import database_url, listen, make_provider, open_database, open_run_services
from bot.github.api.app import App
from bot.run import RunServices
from bot.service.context import Context
from bot.service.workers.worker import Worker
from bot.settings import Settings
from bot.web import create_app

log = structlog.get_logger()


def serve(host: str, port: int) -> None:
    settings = _settings("webhook_secret")
    with listen(host, port) as listener:
        asyncio.run(_serve(settings, listener))


def work() -> None:
    asyncio.run(_work(_settings()))


def _settings(*needed: str) -> Settings:
    settings = Settings.load()
    settings.require("app_id", "private_key_file", *needed, *settings.model_needs)
    configure_logs(settings.redactor(), logging.INFO)
    return settings


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Disable Uvicorn's signal handling, which re-raises before the runs are handed over."""
        yield


async def _serve(settings: Settings, listener: socket.socket) -> None:
    async with _worker(settings) as (worker, until_stopped):
        web = create_app(worker)
        options = {"log_config": None, "access_log": False, "timeout_graceful_shutdown": 5}
        server = _Server(uvicorn.Config(web, **options))  # type: ignore[arg-type]
        serving = asyncio.create_task(server.serve([listener]))
        host, port, *_ = listener.getsockname()
        log.info("listening", host=host, port=port, sandbox=settings.sandbox_name)
        try:
            await until_stopped
        finally:
            server.should_exit = True
            await serving


async def _work(settings: Settings) -> None:
    async with _worker(settings) as (_, until_stopped):
        log.info("working", sandbox=settings.sandbox_name)
        await until_stopped


@asynccontextmanager
async def _worker(settings: Settings) -> AsyncIterator[tuple[Worker, Awaitable[None]]]:
    app, stop = App(settings), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with open_run_services(settings) as services:

        def services_for(repository: str) -> RunServices:
            reads = services.provider.reads
            if settings.values_for(repository, reads) == settings.values_for("", reads):
                return services
            return replace(services, provider=make_provider(settings, None, repository))

        mirrors, database = settings.data_folder("mirrors"), open_database(settings)
        context = Context(app, database, settings, services_for, mirrors, settings.redactor())
        worker = Worker(context, database_url(settings))
        async with worker.working() as heartbeat:
            yield worker, _wait_for_stop(heartbeat, stop)
    log.info("stopped")


async def _wait_for_stop(heartbeat: asyncio.Task[None], stop: asyncio.Event) -> None:
    ends = [heartbeat, asyncio.create_task(stop.wait())]
    await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
    if heartbeat.done():
        heartbeat.result()
