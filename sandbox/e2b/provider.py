"""The E2B provider. A sandbox is created once, kept alive while it is in use, and always killed."""

import asyncio
import hashlib
import logging
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from e2b import (
    ApiParams,
    AsyncSandbox,
    AsyncTemplate,
    SandboxNetworkOpts,
    SandboxQuery,
    TemplateException,
)

from sandbox.cleanup import await_uncancelled
from sandbox.client import Client
from sandbox.e2b.errors import is_transient, status, translated
from sandbox.e2b.network import firewall
from sandbox.e2b.transport import E2BTransport
from sandbox.protocol import (
    CLOSED,
    Capabilities,
    Network,
    Provider,
    ProviderDown,
    ProviderOptions,
    Remedies,
    Sandbox,
    SandboxError,
    SandboxUnavailable,
    checked_name,
    missing_snapshot,
)
from sandbox.retry import RetryPolicy

LIFETIME_SECONDS = 300
"""How long a sandbox lives after its last heartbeat, such as when the host has been killed."""
HEARTBEAT_SECONDS = 60.0
BRIEF_MINUTES = 0.2
"""How long to retry a probe or a clean-up, since those delay start-up or shutdown."""
_DEFAULT_RETRY = RetryPolicy()
_BUILD_TEMPLATE = "Run `reprobot template` and set REPROBOT_E2B_TEMPLATE"

T = TypeVar("T")


class E2BProvider(Provider):
    name = "e2b"
    capabilities = Capabilities(
        confines=True,
        sees_host_files=False,
        snapshots_whole_disk=True,
        snapshots_memory=True,
        shares_snapshots=True,
    )
    remedies = Remedies(
        add_toolchains=_BUILD_TEMPLATE,
        add_programs="Use an E2B template that has {them} (`{install}`; see `e2b_template`)",
        add_memory=_BUILD_TEMPLATE,
        after_out_of_memory="use a larger E2B template: `reprobot template` builds one with 4 GiB",
        move_tmp_to_disk=(
            "Rebuild the template. `reprobot template --print` has the line that fixes this."
        ),
    )
    reads = ("e2b_api_key", "e2b_api_url", "e2b_sandbox_url", "e2b_template")
    requires = ("e2b_api_key",)

    def __init__(
        self,
        api_key: str,
        *,
        template: str = "base",
        api_url: str | None = None,
        sandbox_url: str | None = None,
        retry: RetryPolicy = _DEFAULT_RETRY,
        probed: Path | None = None,
    ) -> None:
        """`probed` is a folder in which to note the template builds that have passed a probe."""
        self._probed = probed
        self._template = template
        self._retry = retry
        self._api = api_params(api_key, api_url, sandbox_url)

    @classmethod
    def from_options(cls, options: ProviderOptions) -> Self:
        return cls(
            options.settings["e2b_api_key"],
            template=options.settings["e2b_template"],
            api_url=options.settings.get("e2b_api_url"),
            sandbox_url=options.settings.get("e2b_sandbox_url"),
            retry=with_short_deadline(options.retry) if options.interactive else options.retry,
            probed=None if options.interactive else options.root / "probed",
        )

    def warnings(self) -> list[str]:
        small = (
            "E2B's `base` template has 512 MiB of memory, too little for many repositories. "
            "Run `reprobot template`, and set REPROBOT_E2B_TEMPLATE."
        )
        return [small] if self._template == "base" else []

    def check_settings(self) -> None:
        if bool(self._api["api_url"]) != bool(self._api["sandbox_url"]):
            raise SandboxUnavailable("Set both E2B_API_URL and E2B_SANDBOX_URL, or neither.")

    async def probe(self) -> None:
        """Check the key and the template. Raises ProviderDown for a transient failure."""
        retry = with_short_deadline(self._retry)
        try:
            build = f"{self._api['api_url']} {await self._toolchain(retry)}".encode()
            note = self._probed and self._probed / hashlib.sha256(build).hexdigest()
            if note is not None and note.exists():
                return
            async with self._start(CLOSED, None, {"purpose": "probe"}, retry) as sandbox:
                result = await sandbox.run("hash git tar && python3 -c 'import venv'", timeout=60)
        except SandboxError as error:
            kind = ProviderDown if error.is_transient else SandboxUnavailable
            raise kind(str(error)) from error
        if result.exit_code:
            raise SandboxUnavailable(
                f"The E2B template {self._template} needs git, tar and Python's venv: "
                + result.output.strip()
            )
        if note:
            with suppress(OSError):  # it only saves a sandbox
                await asyncio.to_thread(note.mkdir, parents=True)

    async def toolchain(self) -> str:
        return await self._toolchain(self._retry)

    async def _toolchain(self, retry: RetryPolicy) -> str:
        """Return the template's name and the id of the build that sandboxes start from.

        Listing tags would give an unfinished build, and a snapshot of the old build would then pass
        for one of the new.
        """
        name, _, tag = self._template.partition(":")
        with translated("look up the template"):
            listing = AsyncTemplate.list_builds(name, tags=[tag or "default"], **self._api)
            try:
                builds = await retried(listing.next_items, retry)
            except TemplateException as error:
                if status(error) not in (403, 404):
                    raise
                builds = []  # another team's public template, whose builds we may not list
        return " ".join([self._template, *(build.build_id for build in builds)])

    def start(
        self,
        network: Network,
        *,
        snapshot: str | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> AbstractAsyncContextManager[Sandbox]:
        return self._start(network, snapshot, tags or {}, self._retry)

    @asynccontextmanager
    async def _start(
        self, network: Network, snapshot: str | None, tags: Mapping[str, str], retry: RetryPolicy
    ) -> AsyncIterator[Sandbox]:
        rules = firewall(network)
        template = self._template
        if snapshot is not None:
            if (found := await self._find(snapshot, retry)) is None:
                raise missing_snapshot(snapshot)
            template = found
        async with AsyncExitStack() as stack:
            with translated(f"start a sandbox from {template}"):
                try:
                    sandbox = await self._create(template, rules, tags, retry, stack)
                except Exception as error:
                    if snapshot is not None and status(error) == 404:
                        raise missing_snapshot(snapshot) from error
                    raise
            stack.callback(asyncio.create_task(_keep_alive(sandbox, retry)).cancel)
            transport = await E2BTransport.connect(sandbox, network, retry)

            async def save(name: str, saw_secrets: bool) -> None:
                exists = partial(self.has_snapshot, name)
                await transport.snapshot(_alias(name), exists, saw_secrets=saw_secrets)

            yield Client(transport, home=transport.home, logs=f"{transport.folder}/logs", save=save)

    async def kill_all(self, tags: Mapping[str, str]) -> None:
        query = SandboxQuery(metadata={**tags, "app": "reprobot"})
        listing, left = AsyncSandbox.list(query=query, **self._api), []
        with _log_cleanup_errors("list the sandboxes that were left"):
            while listing.has_next:
                left += await retried(listing.next_items, with_short_deadline(self._retry))
        for each in left:
            with _log_cleanup_errors(f"kill sandbox {each.sandbox_id}"):
                kill = partial(AsyncSandbox.kill, each.sandbox_id, **self._api)
                await retried(kill, with_short_deadline(self._retry))

    async def has_snapshot(self, name: str) -> bool:
        return await self._find(name, self._retry) is not None

    async def drop_snapshot(self, name: str) -> None:
        retry = with_short_deadline(self._retry)
        if found := await self._find(name, retry):
            with translated("delete a snapshot"):
                delete = partial(AsyncSandbox.delete_snapshot, found, **self._api)
                await retried(delete, retry)

    async def _find(self, name: str, retry: RetryPolicy) -> str | None:
        """Return our snapshot's id, or None. A bare name could resolve to a public template."""
        with translated("list snapshots"):
            listing = AsyncSandbox.list_snapshots(name=_alias(name), **self._api)
            found = await retried(listing.next_items, retry)
        return found[0].snapshot_id if found else None

    async def _create(
        self,
        template: str,
        rules: SandboxNetworkOpts,
        tags: Mapping[str, str],
        retry: RetryPolicy,
        stack: AsyncExitStack,
    ) -> AsyncSandbox:
        """Create a sandbox, and have `stack` kill it and any that a failed request has made."""
        key = str(uuid.uuid4())  # so that a retry after a lost answer makes no second sandbox
        in_doubt = False

        async def create() -> AsyncSandbox:
            nonlocal in_doubt
            try:
                sandbox = await AsyncSandbox.create(
                    template,
                    timeout=LIFETIME_SECONDS,
                    metadata={**tags, "app": "reprobot", "start": key},
                    network=rules,
                    idempotency_key=key,
                    **self._api,
                )
            except Exception as error:
                in_doubt |= is_transient(error)
                raise
            stack.push_async_callback(lambda: await_uncancelled(_kill(sandbox, retry)))
            return sandbox

        async def kill_strays() -> None:
            if in_doubt:
                await await_uncancelled(self.kill_all({"start": key}))

        stack.push_async_callback(kill_strays)
        # A request that is cancelled half-way would leak a sandbox.
        return await retry.call(
            lambda: await_uncancelled(create()),
            what="start an E2B sandbox",
            is_transient=lambda error: is_transient(error) or status(error) == 409,
        )


def api_params(api_key: str, api_url: str | None, sandbox_url: str | None) -> ApiParams:
    # The SDK would fall back on the environment, or quote a malformed key in its error.
    if not (api_key and api_key.isascii() and api_key.isprintable()):
        raise SandboxUnavailable("E2B_API_KEY is empty or malformed. Copy it from E2B again.")
    return ApiParams(api_key=api_key, api_url=api_url, sandbox_url=sandbox_url, debug=False)


def _alias(name: str) -> str:
    """Prefix a snapshot's name, as snapshots share a namespace with the team's templates."""
    return f"reprobot-{checked_name(name)}"


def with_short_deadline(retry: RetryPolicy) -> RetryPolicy:
    return replace(
        retry, minutes=min(retry.minutes, BRIEF_MINUTES), longest_wait=min(retry.longest_wait, 2)
    )


async def retried(request: Callable[[], Awaitable[T]], retry: RetryPolicy) -> T:
    """Make an idempotent request, with retries. The SDK's own retries last only half a second."""
    return await retry.call(request, what="ask E2B", is_transient=is_transient)


async def _keep_alive(sandbox: AsyncSandbox, retry: RetryPolicy) -> None:
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        # If the sandbox is gone, the next call on it will say so.
        with suppress(SandboxError), translated("keep the sandbox alive"):
            await retried(lambda: sandbox.set_timeout(LIFETIME_SECONDS, request_timeout=20), retry)


async def _kill(sandbox: AsyncSandbox, retry: RetryPolicy) -> None:
    with _log_cleanup_errors(f"kill sandbox {sandbox.sandbox_id}"):
        await retried(lambda: sandbox.kill(request_timeout=10), with_short_deadline(retry))


@contextmanager
def _log_cleanup_errors(doing: str) -> Iterator[None]:
    """Log a clean-up failure, so that the caller keeps its result. A sandbox expires by itself."""
    try:
        with translated(doing):
            yield
    except SandboxError as error:
        logging.getLogger(__name__).warning("%s It expires in %d s.", error, LIFETIME_SECONDS)
