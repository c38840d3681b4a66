"""Factories that build components from the settings. An SDK is imported only if it is used."""

import asyncio
import hashlib
import os
import secrets
import signal
import socket
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Any

import structlog
from sqlalchemy import URL

from bot.agent.budget import RunLimits
from bot.agent.models.connect import open_models
from bot.codemap.embeddings import Embeddings
from bot.errors import ReprobotError, UsageError
from bot.git import Access, Mirror, Remote
from bot.pages import PageFetcher
from bot.run import RunServices, Source
from bot.settings import Settings, reveal
from bot.store import Database, Journal, RunContext
from sandbox import Provider, ProviderDown, SandboxError, SandboxUnavailable
from sandbox.protocol import ProviderOptions
from sandbox.registry import provider_class


class SandboxFailed(ReprobotError):
    code = "sandbox_error"


def run_async_command(command: Coroutine[Any, Any, int]) -> int:
    """Run an async command. SIGTERM cancels it as Ctrl-C does, so that its sandboxes are killed."""

    async def cancellable() -> int:
        task = asyncio.ensure_future(command)
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        return await task

    try:
        return asyncio.run(cancellable())
    except asyncio.CancelledError:
        return 128 + signal.SIGTERM
    except SandboxError as error:
        raise SandboxFailed(str(error)) from None


def database_url(settings: Settings) -> str:
    file = URL.create("sqlite", database=str(settings.data_folder() / "reprobot.db"))
    return reveal(settings.database_url) or file.render_as_string()


def open_database(settings: Settings) -> Database:
    return Database(database_url(settings))


@contextmanager
def open_local_run(settings: Settings) -> Iterator[RunContext]:
    """Yield the context of a new run that no service knows of."""
    with closing(open_database(settings)) as database:
        yield RunContext(database, Journal(database, secrets.token_hex(8)), settings.redactor())


async def local_source(settings: Settings, repo: Path, rev: str) -> Source:
    """Mirror a local clone at `rev`."""
    real = await asyncio.to_thread(repo.resolve)
    name = "local-" + hashlib.sha256(bytes(real)).hexdigest()[:16]
    mirror = await Mirror.open(settings.data_folder("mirrors") / f"{name}.git")
    base = await mirror.fetch(Remote(str(repo)), rev)
    access = Access(secrets=settings.for_repository(str(real)).revealed(), origin=str(real))
    return Source(name, mirror, base, base, access=access, cache_bytes=settings.cache_bytes)


def make_provider(
    settings: Settings, name: str | None = None, repository: str = "", *, interactive: bool = False
) -> Provider:
    """Create the named provider, or else the one in the settings, without probing it."""
    kind = provider_class(name or settings.sandbox_name)
    settings.require(*kind.requires)
    keys = [settings.private_key_file, settings.google_application_credentials]
    options = ProviderOptions(
        root=settings.data_folder(kind.name),
        retry=settings.retry,
        settings=settings.values_for(repository, kind.reads),
        hidden=[settings.data_dir, *filter(None, keys)],
        interactive=interactive,
    )
    return kind.from_options(options)


async def probed_provider(settings: Settings, name: str | None, repository: str = "") -> Provider:
    """Create and probe the provider. An outage is only logged, as it is transient."""
    log = structlog.get_logger()
    try:
        provider = make_provider(settings, name, repository)
        await provider.probe()
    except ProviderDown as error:
        log.warning("The sandbox provider is down. Runs will wait for it.", error=str(error))
    except SandboxUnavailable as error:
        raise UsageError(str(error)) from None
    for warning in provider.warnings():
        log.warning(warning)
    return provider


@asynccontextmanager
async def open_run_services(
    settings: Settings, sandbox: str | None = None, repository: str = ""
) -> AsyncIterator[RunServices]:
    """Yield the provider, models, limits and embeddings for runs. Close the models on exit."""
    settings.require(*settings.model_needs)
    provider = await probed_provider(settings, sandbox, repository)
    limits = RunLimits(
        settings.budget_usd, settings.budget_minutes, settings.budget_turns, settings.context_tokens
    )
    name = settings.embeddings
    meaning = await asyncio.to_thread(Embeddings.load, name) if name else None
    async with open_models(settings) as models:
        yield RunServices(
            provider,
            models.main,
            limits,
            meaning,
            reviewer=models.reviewer,
            stronger=models.stronger,
            pages=PageFetcher(settings.github_url, os.environ),
        )


def listen(host: str, port: int) -> socket.socket:
    """Open the listening socket for `serve` or `setup`."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
