"""One container for each sandbox, and one image for each snapshot."""

import asyncio
import hashlib
import os
import secrets
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

import structlog

from sandbox.client import Client
from sandbox.container.attached import FILES, Container, run_container
from sandbox.container.engine import LONG_SECONDS, Engine, EngineFailed, Image
from sandbox.container.mirrors import copy_mirrors, trusted_certificates
from sandbox.dockerfile import DEFAULT_IMAGE, shipped_dockerfile
from sandbox.host.environment import HostEnvironment, missing_tool
from sandbox.host.folders import LEAST_FREE_BYTES
from sandbox.limits import GIB, UID, ResourceLimits
from sandbox.network.addresses import AddressRules
from sandbox.network.egress import Egress, Internet, check_proxy_settings
from sandbox.protocol import (
    CLOSED,
    Capabilities,
    Network,
    Provider,
    ProviderOptions,
    Remedies,
    Sandbox,
    SandboxError,
    SandboxLost,
    SandboxUnavailable,
    checked_name,
    missing_snapshot,
)

_HOME = "/home/user"
_LOGS = f"{_HOME}/.sandbox"
_SNAPSHOTS = "localhost/reprobot-snapshot"
_DROPPED = "localhost/reprobot-dropped"
_BUILD = "`reprobot template --sandbox container`"
_MORE_MEMORY = "REPROBOT_CONTAINER_MEMORY_GB, and the memory of the engine's virtual machine"
# Run as root, with no capability, before any other code. Root cannot give away a folder then, so
# it lets the user make one.
_ADAPT_IMAGE = f"""
put() {{ others=$(grep -vE '^user:|^[^:]*:[^:]*:{UID}:' $1); printf '%s\\n' "$others" $2 >$1; }}
put /etc/passwd user:x:{UID}:{UID}::{_HOME}:/bin/bash
put /etc/group user:x:{UID}:
test -e {_HOME} || {{ mkdir -p /home && chmod 1777 /home; }}
for bundle in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt; do
  if test -f $bundle; then chmod u+w $bundle && cat {FILES}/trusted >>$bundle; fi
done
"""
_MAKE_HOME = f"mkdir -p {_HOME} && test -O {_HOME}"
_READ_LIMITS = """
cd /sys/fs/cgroup; cat memory.max memory/memory.limit_in_bytes pids.max pids/pids.max 2>/dev/null
"""


class ContainerProvider(Provider):
    name = "container"
    capabilities = Capabilities(
        confines=True,
        sees_host_files=False,
        snapshots_whole_disk=True,
        snapshots_memory=False,
        shares_snapshots=True,
    )
    remedies = Remedies(
        add_toolchains=f"Set REPROBOT_CONTAINER_IMAGE to an image with more ({_BUILD} builds one)",
        add_programs="Use an image that has {them} (`{install}`; see `container_image`)",
        add_memory=f"Raise {_MORE_MEMORY}",
        after_out_of_memory=f"raise {_MORE_MEMORY}",
    )
    reads = ("container_engine", "container_image", "container_memory_gb", "private_hosts")

    def __init__(
        self,
        *,
        image: str = DEFAULT_IMAGE,
        engine: str | None = None,
        private_hosts: Sequence[str] = (),
        limits: ResourceLimits | None = None,
        internet: Internet | None = None,
        fetch_image: bool = True,
    ) -> None:
        """Make the provider. With `fetch_image`, a missing image is built or pulled when needed."""
        self._image_name = image
        self._engine_name = engine
        self._private_hosts = tuple(private_hosts)
        self._limits = limits or ResourceLimits()
        self._internet = internet or Internet()
        self._fetch_image = fetch_image
        self._environ = dict(os.environ)
        self._found_engine: Engine | None = None
        self._image: Image | None = None
        self._fetching = asyncio.Lock()

    @classmethod
    def from_options(cls, options: ProviderOptions) -> Self:
        settings = options.settings
        return cls(
            image=settings["container_image"],
            engine=settings.get("container_engine"),
            private_hosts=settings.get("private_hosts", "").replace(",", " ").split(),
            limits=ResourceLimits(memory=int(float(settings["container_memory_gb"]) * GIB)),
            fetch_image=not options.interactive,
        )

    def warnings(self) -> list[str]:
        names = ", ".join(copy_mirrors(self._inherited.mirrors.env, FILES).left_out)
        said = (
            f"A container cannot see this machine's folders, so it goes without those in {names}."
        )
        return [said] if names else []

    async def probe(self) -> None:
        """Start a container, and check its tools and that the engine has applied its limits."""
        try:
            async with self.start(CLOSED, tags={"purpose": "probe"}) as sandbox:
                missing = await missing_tool(sandbox)
                applied = (await sandbox.run(_READ_LIMITS, timeout=60)).output
        except SandboxError as error:
            raise SandboxUnavailable(str(error)) from error
        if missing:
            raise SandboxUnavailable(f"The image lacks {missing}. {self._image_advice}")
        if not are_applied(self._limits, applied):
            raise SandboxUnavailable(
                "The engine did not limit the container's memory and processes. Without root, it "
                "needs cgroup v2 with the `memory` and `pids` controllers delegated to this user."
            )

    async def toolchain(self) -> str:
        """Return the image's id, and a digest of the certificates that snapshots of it trust."""
        image, trusted = await self._find_image(), await asyncio.to_thread(trusted_certificates)
        return f"{image.id} trusting {hashlib.sha256(trusted).hexdigest()[:16]}"

    @asynccontextmanager
    async def start(
        self,
        network: Network,
        *,
        snapshot: str | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> AsyncIterator[Sandbox]:
        engine, image = await self._engine(), self._image or await self._find_image()
        env, files = await asyncio.to_thread(self._inheritance, image, fresh=snapshot is None)
        rules = AddressRules(network, self._private_hosts, self._inherited.mirrors.hosts)
        egress = Egress(rules, self._internet, self._environ)
        running = run_container(
            engine,
            self._image_name if snapshot is None else _snapshot_image(snapshot),
            limits=self._limits,
            labels=_labels(tags or {}),
            env=env,
            files=files,
            egress=egress if network.open or network.allow else None,
        )

        async def save(name: str, _saw_secrets: bool) -> None:
            image = _snapshot_image(name)
            await sandbox.run(f"rm -rf {_LOGS}", timeout=60)
            # Or a container started from the snapshot would inherit this one's labels.
            unlabel = (f'--change=LABEL reprobot.{key}=""' for key in tags or {})
            async with self._dropping(image):
                await engine.call("commit", *unlabel, container.name, image, seconds=LONG_SECONDS)

        async with AsyncExitStack() as stack:
            try:
                container = await stack.enter_async_context(running)
            except EngineFailed as error:
                self._image = None  # it may have been removed
                await engine.require_answer()
                if snapshot is None:
                    raise SandboxUnavailable(f"{error}\n{self._image_advice}") from None
                is_there = await self.has_snapshot(snapshot)
                raise SandboxLost(str(error)) if is_there else missing_snapshot(snapshot) from None
            sandbox = Client(
                container,
                home=_HOME,
                logs=_LOGS,
                save=save,
                refusals=egress.refusals,
                least_free_bytes=LEAST_FREE_BYTES,
            )
            if snapshot is None:
                await self._adapt_image(container, sandbox)
            yield sandbox

    async def kill_all(self, tags: Mapping[str, str]) -> None:
        """Remove the containers with these tags, which a frozen process may still hold."""
        engine = await self._engine()
        filters = (f"--filter=label={each}" for each in _labels(tags))
        if found := (await engine.call("ps", "--all", "--quiet", *filters)).split():
            with suppress(EngineFailed):  # they may be removing themselves
                await engine.call("rm", "--force", "--volumes", *found)

    async def has_snapshot(self, name: str) -> bool:
        return await (await self._engine()).image(_snapshot_image(name)) is not None

    async def drop_snapshot(self, name: str) -> None:
        async with self._dropping(image := _snapshot_image(name)) as exists:
            if exists:
                await (await self._engine()).call("rmi", image)

    async def build_image(
        self, text: str, folder: Path | None, show: Callable[[str], None], *, cache: bool = True
    ) -> None:
        """Build this provider's image from the Dockerfile `text`, whose COPY reads `folder`."""
        await (await self._engine()).build(self._image_name, text, folder, show, cache=cache)
        self._image = None

    @cached_property
    def _inherited(self) -> HostEnvironment:
        check_proxy_settings(self._environ)
        return HostEnvironment.read(self._environ)

    @property
    def _image_advice(self) -> str:
        return (
            f"The image is {self._image_name}. It needs bash, git, tar, and Python 3.9 or later "
            f"with venv. {_BUILD} builds one that has them."
        )

    async def _engine(self) -> Engine:
        if not self._found_engine:
            self._found_engine = await Engine.find(self._engine_name, self._environ)
        return self._found_engine

    async def _find_image(self) -> Image:
        engine, name = await self._engine(), self._image_name
        async with self._fetching:
            self._image = await engine.image(name) or await self._fetch(engine)
        return self._image

    async def _fetch(self, engine: Engine) -> Image:
        """Build the default image, or pull any other."""
        name, is_ours = self._image_name, self._image_name == DEFAULT_IMAGE
        how = f"Build it with {_BUILD}." if is_ours else f"Get it with `{engine.name} pull {name}`."
        why = ""
        if self._fetch_image:
            doing = "Building" if is_ours else "Pulling"
            structlog.get_logger().warning(
                f"{doing} the image {name}. It can take several minutes."
            )
            try:
                if is_ours:
                    await self.build_image(shipped_dockerfile().read_text(), None, lambda _: None)
                else:
                    await engine.call("pull", "--", name, seconds=LONG_SECONDS)
            except EngineFailed as error:
                why = f"{error}\n"
        if image := await engine.image(name):
            return image
        raise SandboxUnavailable(
            f"{why}{engine.name} has no image {name}. {how} Or choose another, with "
            "REPROBOT_CONTAINER_IMAGE or the repository's `container_image`."
        )

    def _inheritance(self, image: Image, *, fresh: bool) -> tuple[dict[str, str], dict[str, bytes]]:
        """Return the variables and the files that a container starts with."""
        mirrors = copy_mirrors(self._inherited.mirrors.env, f"{FILES}/mirrors")
        env = {
            "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "LANG": "C.UTF-8",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            **image.env,
            **mirrors.env,
        } | {"HOME": _HOME, "USER": "user", "LOGNAME": "user"}
        return env, mirrors.files | ({f"{FILES}/trusted": trusted_certificates()} if fresh else {})

    async def _adapt_image(self, container: Container, sandbox: Sandbox) -> None:
        """Give the image a user, a home and this machine's certificates. Snapshots keep them."""
        engine = await self._engine()
        await engine.call("exec", "--user=0:0", container.name, "sh", "-ec", _ADAPT_IMAGE)
        try:
            made = await sandbox.run(_MAKE_HOME, cwd="/", timeout=60)
        except SandboxError as error:
            raise type(error)(f"{error} {self._image_advice}") from None
        if made.exit_code:
            raise SandboxUnavailable(
                f"In the image {self._image_name}, {_HOME} must belong to user {UID}, or not exist."
            )

    @asynccontextmanager
    async def _dropping(self, image: str) -> AsyncIterator[bool]:
        """Yield whether the image exists, and delete it after the block has taken its name away.

        An image that a container uses cannot be deleted, so it waits under a second name.
        """
        engine = await self._engine()
        if exists := await engine.image(image) is not None:
            await engine.call("tag", image, f"{_DROPPED}:{secrets.token_hex(8)}")
        yield exists
        listed = await engine.call("images", "--format={{.Repository}}:{{.Tag}}", _DROPPED)
        if dropped := {each for each in listed.split() if each.startswith(f"{_DROPPED}:")}:
            with suppress(EngineFailed):
                await engine.call("rmi", *dropped, seconds=LONG_SECONDS)


def are_applied(limits: ResourceLimits, said: str) -> bool:
    """Check whether a cgroup's limits on memory and processes, in that order, are within ours."""
    found = [int(word) for word in said.split() if word.isdecimal()]
    return len(found) == 2 and found[0] <= limits.memory and found[1] <= limits.processes


def _snapshot_image(name: str) -> str:
    return f"{_SNAPSHOTS}:of-{checked_name(name)}"  # a tag cannot begin with a hyphen


def _labels(tags: Mapping[str, str]) -> list[str]:
    return ["app=reprobot", *(f"reprobot.{key}={value}" for key, value in tags.items())]
