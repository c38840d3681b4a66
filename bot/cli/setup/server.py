"""Set-up's temporary web server. It has its own thread, so that prompts can run meanwhile."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import uvicorn

from bot.cli.wiring import listen
from bot.errors import UsageError
from bot.github.client.transport import TIMEOUT_SECONDS
from bot.web.setup import SetupPages


@dataclass(frozen=True)
class Server:
    pages: SetupPages
    url: str
    """The server's URL as seen from this machine."""
    port: int


@contextmanager
def serving(host: str, port: int) -> Iterator[Server]:
    """Serve the set-up pages. Exit waits for open requests, as one may be fetching the keys."""
    try:
        listener = listen(host, port)
    except UsageError as error:
        raise UsageError(f"{error} If `reprobot serve` has it, stop that for now.") from None
    pages, port = SetupPages(), listener.getsockname()[1]
    config = uvicorn.Config(
        pages.app,
        log_config=None,
        log_level="error",
        access_log=False,
        timeout_graceful_shutdown=2 * TIMEOUT_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    name = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    with listener:
        thread.start()
        try:
            yield Server(pages, f"http://{f'[{name}]' if ':' in name else name}:{port}", port)
        finally:
            server.should_exit = True
            thread.join()
