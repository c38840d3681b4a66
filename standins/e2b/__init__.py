"""E2B on loopback: its control plane, and the daemon (envd) inside each sandbox.

Commands really run, in local sandboxes, so it needs bubblewrap. It is written from E2B's published
source and SDK, and has never been compared with the live service. It does not have pause, fork,
root commands or live output, and its snapshots hold the home folder only, with a record of what
memory would hold. A template's steps are checked and logged but not run, so every sandbox has this
machine's tools.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from fastapi import FastAPI, Response
from starlette.requests import ClientDisconnect

from sandbox.network.egress import Internet
from standins import server
from standins.e2b import control, envd, templates
from standins.e2b.cloud import Cloud, Refusal
from standins.e2b.faults import FaultMiddleware

__all__ = ["Cloud", "serve"]


@contextmanager
def serve(root: Path, *, internet: Internet | None = None) -> Iterator[Cloud]:
    """Serve E2B, with sandboxes in `root`. Give the SDK `.url` as `api_url` and `sandbox_url`."""
    cloud = Cloud(root, internet or Internet())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await cloud.close()

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.state.cloud = cloud
    app.include_router(control.router)
    app.include_router(templates.router)
    app.include_router(envd.router)
    app.add_exception_handler(Refusal, Refusal.respond)
    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=499))
    with server.serve(FaultMiddleware(app, cloud.faults)) as cloud.url:
        try:
            yield cloud
        finally:
            cloud.faults.clear()
            cloud.kill_sandboxes()
