"""An E2B virtual machine, simulated by a local sandbox."""

import asyncio
import re
import secrets
import socket
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import Any, TypeVar

from sandbox import OPEN, Network, Sandbox
from sandbox.local import LocalProvider
from sandbox.network.egress import Internet

EVERYWHERE = "0.0.0.0/0"
MAX_LIFETIME_SECONDS = 3600
HOSTS = "/etc/hosts"
RESOLV_CONF = "/etc/resolv.conf"
SILENT_DNS_SECONDS = 20.0
"""The resolver's timeout when the firewall drops a DNS query. Loopback refuses at once."""

T = TypeVar("T")


def is_domain(rule: str) -> bool:
    return not re.fullmatch(r"[\d./]+", rule)


class VM:
    def __init__(
        self, body: dict[str, Any], snapshot: str | None, root: Path, internet: Internet
    ) -> None:
        self.id = "i" + secrets.token_hex(10)
        self.token = secrets.token_hex(32)
        self.body = body
        self.etc = {HOSTS: b"127.0.0.1 localhost\n", RESOLV_CONF: b"nameserver 8.8.8.8\n"}
        """The root-owned files, kept here because a local sandbox has no root to write them."""
        self.memory: list[bytes] = []
        """All commands and uploads sent to envd. The VM's kernel does not clear freed pages."""
        self.succeeded: Counter[str] = Counter()
        """The number of times that each command line has exited with 0."""
        self.alive = True
        self.started_at = datetime.now(UTC)
        self._loop = asyncio.get_running_loop()
        self._boot_time = self._loop.time()
        self._killed = asyncio.Event()
        self._expiry = self._loop.call_later(body.get("timeout", 300), self.kill)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._booted: asyncio.Future[Sandbox] = self._loop.create_future()
        # With overlays, a snapshot would end the sandbox's processes, which E2B's does not.
        provider = LocalProvider(root, internet=_Firewall(self, internet), overlay=False)
        self.life = asyncio.create_task(self._run_until_killed(provider, snapshot))

    @property
    def network(self) -> Network:
        rules = self.body.get("network", {})
        offline = self.body.get("allow_internet_access") is False
        if offline or EVERYWHERE in rules.get("denyOut", ()):
            return Network(allow=tuple(rules.get("allowOut", ())))
        return OPEN  # an allow list alone restricts nothing

    @property
    def ends_at(self) -> datetime:
        return self.started_at + timedelta(seconds=self._expiry.when() - self._boot_time)

    async def sandbox(self) -> Sandbox:
        return await asyncio.shield(self._booted)

    def set_timeout(self, seconds: int) -> None:
        """Reset the VM to expire in `seconds`, silently capped at the plan's maximum lifetime."""
        self._expiry.cancel()
        end = min(self._loop.time() + seconds, self._boot_time + MAX_LIFETIME_SECONDS)
        self._expiry = self._loop.call_at(end, self.kill)

    def kill(self) -> None:
        self.alive = False
        self._loop.call_soon_threadsafe(self._killed.set)

    def detach(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `work` as a task that continues even if the client disconnects."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        with suppress(asyncio.CancelledError):
            task.exception()  # mark it as retrieved, since nothing may await the task

    async def _run_until_killed(self, provider: LocalProvider, snapshot: str | None) -> None:
        try:
            async with provider.start(self.network, snapshot=snapshot) as sandbox:
                self._booted.set_result(sandbox)
                await self._killed.wait()
        except Exception as error:
            if self._booted.done():
                raise
            self._booted.set_exception(error)
        finally:
            self.alive = False
            self._expiry.cancel()


class _Firewall(Internet):
    """E2B's extra limits on an allow list: names need DNS, and match only on ports 80 and 443."""

    def __init__(self, vm: VM, beyond: Internet) -> None:
        self._vm = vm
        self._upstream = beyond

    async def resolve(self, host: str) -> list[IPv4Address | IPv6Address]:
        no_dns = not self._vm.network.open and self._vm.body["network"].get("dnsServers") == []
        if no_dns and is_domain(host) and host.encode() not in self._vm.etc[HOSTS].split():
            if b"nameserver 127." not in self._vm.etc[RESOLV_CONF]:
                await asyncio.sleep(SILENT_DNS_SECONDS)
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        return await self._upstream.resolve(host)

    async def connect(
        self, address: IPv4Address | IPv6Address, port: int
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        network = self._vm.network
        if not (network.open or port in (80, 443) or str(address) in network.allow):
            raise ConnectionResetError("names are matched on ports 80 and 443 only")
        return await self._upstream.connect(address, port)
