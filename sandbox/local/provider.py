"""One long-lived bubblewrap for each sandbox, with the guest's supervisor as its first process."""

import asyncio
import os
import shutil
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from sandbox.client import Client, guest_archive
from sandbox.host.environment import HostEnvironment, check_tools
from sandbox.host.folders import Folders
from sandbox.host.supervised import StartFailed, SupervisorProcess, supervise
from sandbox.host.toolchains import base_python, fingerprint
from sandbox.limits import UID, ResourceLimits
from sandbox.local import bubblewrap, remedy
from sandbox.local.home import Home, can_overlay
from sandbox.local.view import View, build_view
from sandbox.network import proxy
from sandbox.network.addresses import AddressRules
from sandbox.network.egress import Egress, Internet, check_proxy_settings
from sandbox.protocol import (
    OPEN,
    Capabilities,
    Network,
    Provider,
    ProviderOptions,
    Sandbox,
    SandboxUnavailable,
    checked_name,
)

_LOGS = Path("/var/log/sandbox")
_GUEST = Path("/run/sandbox/guest")
_INIT = Path("/run/sandbox/init")
"""Python under another name, so that a command that kills every `python` spares the guest."""
_REBINDS = 5


@dataclass(frozen=True)
class _Machine:
    bwrap: str
    inherited: HostEnvironment
    view: View

    @property
    def home(self) -> Path:
        """The sandbox's home: /home/user, unless host files are mounted there, as none may be."""
        usual = Path("/home/user")
        return Path("/var/lib/sandbox") if self.view.touches(usual) else usual


class _Guest:
    """The transport to a sandbox's supervisor, which can be stopped and started again."""

    _supervisor: SupervisorProcess

    def __init__(
        self,
        boot: Callable[[AsyncExitStack], Awaitable[SupervisorProcess]],
        running: AsyncExitStack,
    ) -> None:
        self._boot = boot
        self._running = running

    async def start(self) -> None:
        self._supervisor = await _boot_with_retries(partial(self._boot, self._running))

    async def stop(self) -> None:
        await self._running.aclose()

    async def exchange(
        self, request: bytes, limit: int, stop: asyncio.Event, seconds: float
    ) -> bytes:
        return await self._supervisor.exchange(request, limit, stop, seconds)


class LocalProvider(Provider):
    name = "local"
    capabilities = Capabilities(
        confines=True,
        sees_host_files=True,
        snapshots_whole_disk=False,
        snapshots_memory=False,
        shares_snapshots=False,
    )
    reads = ("private_hosts",)

    def __init__(
        self,
        root: Path,
        *,
        private_hosts: Sequence[str] = (),
        hidden: Sequence[Path] = (),
        limits: ResourceLimits | None = None,
        internet: Internet | None = None,
        overlay: bool | None = None,
    ) -> None:
        """Make the provider. Unless `overlay` is given, overlays are used where they work."""
        self._folders = Folders(root)
        self._private_hosts = tuple(private_hosts)
        self._hidden = (root, *hidden)
        self._limits = limits or ResourceLimits()
        self._internet = internet or Internet()
        self._environ = dict(os.environ)
        self._overlay = overlay

    @classmethod
    def from_options(cls, options: ProviderOptions) -> Self:
        hosts = options.settings.get("private_hosts", "").replace(",", " ").split()
        return cls(options.root, private_hosts=hosts, hidden=options.hidden)

    async def probe(self) -> None:
        await check_tools(self.start(OPEN))

    async def toolchain(self) -> str:
        machine = await asyncio.to_thread(self._inspect_host)
        return f"{fingerprint(machine.inherited.path)} in {machine.home}"

    @asynccontextmanager
    async def start(
        self,
        network: Network,
        *,
        snapshot: str | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> AsyncIterator[Sandbox]:
        machine = await asyncio.to_thread(self._inspect_host)
        rules = AddressRules(network, self._private_hosts, machine.inherited.mirrors.hosts)
        egress = Egress(rules, self._internet, self._environ)
        proxied = network.open or bool(network.allow)
        async with (
            self._folders.new() as folder,
            AsyncExitStack() as held,
            AsyncExitStack() as running,
        ):
            home = Home(machine.bwrap, self._folders, folder, held)
            for part in ("tmp", "logs"):
                bubblewrap.make_writable(folder / part)
            if snapshot is not None:
                await home.restore(snapshot, overlay=await self._can_overlay())
            guest = _Guest(partial(self._boot, machine, home, egress if proxied else None), running)
            await guest.start()
            yield Client(
                guest,
                home=str(machine.home),
                logs=str(_LOGS),
                save=partial(self._save, guest, home),
                refusals=egress.refusals,
            )

    async def kill_all(self, tags: Mapping[str, str]) -> None:
        """Do nothing: sandboxes die with their process; the next to end removes the folders."""

    async def has_snapshot(self, name: str) -> bool:
        if self._folders.is_layered(name) and not await self._can_overlay():
            return False
        return self._folders.has(name)

    async def drop_snapshot(self, name: str) -> None:
        await self._folders.drop(name)

    def _bwrap(self) -> str:
        bwrap = shutil.which("bwrap", path=self._environ.get("PATH"))
        if sys.platform != "linux" or not bwrap or bubblewrap.version(bwrap) < bubblewrap.OLDEST:
            oldest = ".".join(map(str, bubblewrap.OLDEST))
            how = remedy.to_install(remedy.System.detect())
            raise SandboxUnavailable(f"The local sandbox needs bubblewrap {oldest} or later. {how}")
        return bwrap

    def _inspect_host(self) -> _Machine:
        bwrap = self._bwrap()
        check_proxy_settings(self._environ)
        inherited = HostEnvironment.read(self._environ)
        return _Machine(bwrap, inherited, build_view(inherited, self._hidden))

    async def _can_overlay(self) -> bool:
        if self._overlay is None:
            self._overlay = await can_overlay(self._bwrap(), self._folders)
        return self._overlay

    async def _boot(
        self, machine: _Machine, home: Home, egress: Egress | None, stack: AsyncExitStack
    ) -> SupervisorProcess:
        folder = home.folder
        env = machine.inherited.environment(str(machine.home)) | {"USER": "user", "LOGNAME": "user"}
        writable = {machine.home: home.mount, Path("/tmp"): folder / "tmp", _LOGS: folder / "logs"}
        command = [str(_INIT), "-I", "-S", str(_GUEST)]
        with bubblewrap.launch(
            machine.bwrap, _guest_view(machine), command, writable=writable
        ) as launch:
            supervising = supervise(
                launch.command,
                folder,
                env=env | (proxy.variables() if egress else {}),
                pass_fds=launch.descriptors,
                limits=self._limits.rlimits(),
                memory=self._limits.memory,
                proxy_port=proxy.PORT if egress else 0,
            )
            try:
                supervisor = await stack.enter_async_context(supervising)
            except StartFailed as error:
                how = remedy.to_start(remedy.System.detect())
                raise SandboxUnavailable(f"{error}\n{how}") from error
        if egress and supervisor.proxy_listener:
            await stack.enter_async_context(proxy.serve(supervisor.proxy_listener, egress))
        return supervisor

    async def _save(self, guest: _Guest, home: Home, name: str, _saw_secrets: bool) -> None:
        checked_name(name)
        if not await self._can_overlay():
            await home.save_copy(name)
            return
        await guest.stop()  # no process may still write to what becomes the snapshot
        await home.save_as_layer(name)
        await guest.start()


async def _boot_with_retries(
    boot: Callable[[], Awaitable[SupervisorProcess]],
) -> SupervisorProcess:
    """Boot, and retry if a file was replaced as it was being bound, as happens while apt runs."""
    for _ in range(_REBINDS):
        try:
            return await boot()
        except SandboxUnavailable as error:
            if "Can't bind mount" not in str(error):
                raise
    return await boot()


def _guest_view(machine: _Machine) -> View:
    """Return the view of the host's tools, plus the guest and the user and host files in /etc."""
    etc = {
        "passwd": f"user:x:{UID}:{UID}::{machine.home}:/bin/bash\nnobody:x:65534:65534::/:\n",
        "group": f"user:x:{UID}:\nnogroup:x:65534:\n",
        "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    }
    files = {Path("/etc", name): text.encode() for name, text in etc.items()}
    links = {_INIT: str(base_python()), Path("/var/tmp"): "../tmp"}
    if machine.view.touches(Path("/var/tmp")):
        del links[Path("/var/tmp")]
    written = machine.view.written | files | {_GUEST: guest_archive("supervisor")}
    return replace(machine.view, links=machine.view.links | links, written=written)
