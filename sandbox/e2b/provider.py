"""The life of an E2B sandbox: created once, kept alive while it is in use, and always killed."""

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import TypeVar

from e2b import (
    ApiParams,
    AsyncSandbox,
    AsyncTemplate,
    SandboxNetworkOpts,
    SandboxQuery,
    TemplateException,
)

from sandbox.cleanup import finish
from sandbox.client import Client
from sandbox.e2b.errors import is_passing, status, translated
from sandbox.e2b.machine import Machine
from sandbox.e2b.network import firewall, hosts_entries
from sandbox.names import checked_name, missing_snapshot
from sandbox.protocol import CLOSED, Network, Sandbox, SandboxError, SandboxUnavailable

LIFETIME_SECONDS = 300
"""How long a sandbox outlives its last heartbeat, and so a host that was killed."""
HEARTBEAT_SECONDS = 60.0
RETRY_SECONDS: Sequence[float] = (1, 2, 4, 8, 15, 30)
"""The SDK's own retries last half a second, and a plan may allow one new sandbox a second."""
_KILL_RETRIES = 2

T = TypeVar("T")


class E2BProvider:
    name = "e2b"

    def __init__(
        self,
        api_key: str,
        *,
        template: str = "base",
        api_url: str | None = None,
        sandbox_url: str | None = None,
        patient: bool = True,
    ) -> None:
        self._template = template
        self._start_retries = None if patient else 2
        self._api = api_params(api_key, api_url, sandbox_url)

    async def probe(self) -> None:
        try:
            async with self.start(CLOSED, tags={"purpose": "probe"}) as sandbox:
                result = await sandbox.run("hash git tar && python3 -c 'import venv'", timeout=60)
        except SandboxError as error:
            raise SandboxUnavailable(str(error)) from error
        if result.exit_code:
            raise SandboxUnavailable(
                f"The E2B template {self._template} needs git, tar and Python's venv: "
                + result.output.strip()
            )

    async def toolchain(self) -> str:
        """Names the build that sandboxes start from. A list of tags would name an unfinished one,
        and a snapshot of the old build would then pass for the new."""
        name, _, tag = self._template.partition(":")
        with translated("look up the template"):
            listing = AsyncTemplate.list_builds(name, tags=[tag or "default"], **self._api)
            try:
                builds = await retried(listing.next_items)
            except TemplateException as error:
                if status(error) not in (403, 404):
                    raise
                builds = []  # another team's public template, whose builds we may not list
        return " ".join([self._template, *(build.build_id for build in builds)])

    @asynccontextmanager
    async def start(
        self,
        network: Network,
        *,
        snapshot: str | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> AsyncIterator[Sandbox]:
        rules = firewall(network)
        template = self._template
        if snapshot is not None:
            if (found := await self._find(snapshot)) is None:
                raise missing_snapshot(snapshot)
            template = found
        async with AsyncExitStack() as stack:
            sandbox = await self._create(template, rules, tags or {}, stack)
            stack.callback(asyncio.create_task(_keep_alive(sandbox)).cancel)
            machine = await Machine.greet(sandbox, hosts_entries(network))
            yield Client(
                machine,
                home=machine.home,
                logs=f"{machine.folder}/logs",
                save=lambda name: machine.snapshot(_alias(name)),
            )

    async def kill_all(self, tags: Mapping[str, str]) -> None:
        query = SandboxQuery(metadata={**tags, "app": "reprobot"})
        listing, left = AsyncSandbox.list(query=query, **self._api), []
        with _left_to_expire("list the sandboxes that were left"):
            while listing.has_next:
                left += await retried(listing.next_items, _KILL_RETRIES)
        for each in left:
            with _left_to_expire(f"kill sandbox {each.sandbox_id}"):
                kill = partial(AsyncSandbox.kill, each.sandbox_id, **self._api)
                await retried(kill, _KILL_RETRIES)

    async def has_snapshot(self, name: str) -> bool:
        return await self._find(name) is not None

    async def drop_snapshot(self, name: str) -> None:
        if found := await self._find(name):
            with translated("delete a snapshot"):
                await retried(lambda: AsyncSandbox.delete_snapshot(found, **self._api))

    async def _find(self, name: str) -> str | None:
        """The id of our own snapshot. A bare name could also resolve to a public template."""
        with translated("list snapshots"):
            listing = AsyncSandbox.list_snapshots(name=_alias(name), **self._api)
            found = await retried(listing.next_items)
        return found[0].snapshot_id if found else None

    async def _create(
        self,
        template: str,
        rules: SandboxNetworkOpts,
        tags: Mapping[str, str],
        stack: AsyncExitStack,
    ) -> AsyncSandbox:
        key = str(uuid.uuid4())  # so that a retry after a lost answer makes no second sandbox

        async def create() -> AsyncSandbox:
            sandbox = await AsyncSandbox.create(
                template,
                timeout=LIFETIME_SECONDS,
                metadata={**tags, "app": "reprobot"},
                network=rules,
                idempotency_key=key,
                **self._api,
            )
            stack.push_async_callback(lambda: finish(_kill(sandbox)))
            return sandbox

        with translated(f"start a sandbox from {template}"):
            # A request that is given up half-way would leave a sandbox that nobody kills.
            return await retried(lambda: finish(create()), self._start_retries)


def api_params(api_key: str, api_url: str | None, sandbox_url: str | None) -> ApiParams:
    # The SDK would fall back on the environment, or quote a malformed key in its error.
    if not (api_key and api_key.isascii() and api_key.isprintable()):
        raise SandboxUnavailable("E2B_API_KEY is empty or malformed. Copy it from E2B again.")
    return ApiParams(api_key=api_key, api_url=api_url, sandbox_url=sandbox_url, debug=False)


def _alias(name: str) -> str:
    """Snapshots share their names with the team's templates."""
    return f"reprobot-{checked_name(name)}"


async def retried(request: Callable[[], Awaitable[T]], retries: int | None = None) -> T:
    for delay in RETRY_SECONDS[:retries]:
        try:
            return await request()
        except Exception as error:
            if not is_passing(error):
                raise
        await asyncio.sleep(delay)
    return await request()


async def _keep_alive(sandbox: AsyncSandbox) -> None:
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        # Several beats may be missed. If the sandbox is gone, the next call on it will say so.
        with suppress(SandboxError), translated("keep the sandbox alive"):
            await sandbox.set_timeout(LIFETIME_SECONDS, request_timeout=20)


async def _kill(sandbox: AsyncSandbox) -> None:
    with _left_to_expire(f"kill sandbox {sandbox.sandbox_id}"):
        await retried(lambda: sandbox.kill(request_timeout=10), _KILL_RETRIES)


@contextmanager
def _left_to_expire(doing: str) -> Iterator[None]:
    """A failure here must not cost the caller its result: a sandbox expires by itself."""
    try:
        with translated(doing):
            yield
    except SandboxError as error:
        logging.getLogger(__name__).warning("%s It expires in %d s.", error, LIFETIME_SECONDS)
