"""`reprobot serve`."""

import asyncio
import socket
from dataclasses import replace

import structlog
import uvicorn

from bot.cli.folders import data_folder
from bot.cli.logs import configure_logs
from bot.cli.wiring import database_url, make_provider, open_database, open_means
from bot.errors import UsageError
from bot.github.app import App
from bot.run import Means
from bot.service import Context, Queue
from bot.settings import Settings, reveal
from bot.web import create_app

log = structlog.get_logger()


def serve(host: str, port: int) -> None:
    settings = Settings.load()
    settings.require("app_id", "private_key_file", "webhook_secret", *settings.model_needs)
    configure_logs(settings.redactor())
    asyncio.run(_serve(settings, host, port))


async def _serve(settings: Settings, host: str, port: int) -> None:
    app = App(settings)
    async with open_means(settings) as means:
        mirrors = data_folder(settings, "mirrors")

        def means_for(repository: str) -> Means:
            if not settings.provisions(repository).e2b_template:
                return means
            return replace(means, provider=make_provider(settings, None, repository))

        database = open_database(settings)
        context = Context(app, database, settings, means_for, mirrors, settings.redactor())
        queue = Queue(context, database_url(settings), settings.max_runs)
        web = create_app(queue, reveal(settings.webhook_secret))
        server = uvicorn.Server(uvicorn.Config(web, log_config=None, access_log=False))
        with _listen(host, port) as listener:
            port = listener.getsockname()[1]
            log.info("listening", host=host, port=port, sandbox=means.provider.name)
            await server.serve([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
