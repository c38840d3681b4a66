"""A running container, and the transport to its guest over the client's standard streams.

Nothing else joins it to this machine: no path, descriptor or port, and it has no network.
"""

import asyncio
import base64
import json
import os
import secrets
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from sandbox.cleanup import await_uncancelled
from sandbox.client import exchange_on, guest_archive
from sandbox.container.engine import QUICK_SECONDS, Engine, EngineFailed
from sandbox.guest.relay import READY, Relay
from sandbox.limits import UID, ResourceLimits
from sandbox.network import proxy
from sandbox.network.egress import Egress
from sandbox.protocol import ProviderDown, SandboxError, SandboxLost

FILES = "/dev/shm/.sandbox"
"""The folder for the guest and the files that come with it. No snapshot keeps it."""

_OPTIONS = f"""
    --interactive --rm --pull=never --network=none --cap-drop=ALL --security-opt=no-new-privileges
    --user={UID}:{UID} --hostname=sandbox --add-host=sandbox:127.0.0.1 --shm-size=1g --workdir=/
    --init=false --no-healthcheck --stop-signal=KILL --log-driver=none --entrypoint=python3
""".split()
# Both engines pass on the host's proxies, with their passwords, and a snapshot would keep them.
_PROXIES = [f"{each}_proxy" for each in ("http", "https", "ftp", "all", "no")]
# It becomes the guest, under another name than Python's, and with no variable of the engine's.
_BOOTSTRAP = f"""
import base64, json, os, sys
given = json.loads(sys.stdin.readline())
os.umask(0o022)
for path, content in given["files"].items():
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(base64.b64decode(content))
init = "{FILES}/init"
os.symlink(os.path.realpath(sys.executable), init)
os.execve(init, [init, "-I", "-S", "{FILES}/guest", given["settings"]], given["env"])
"""


@dataclass(frozen=True)
class Container:
    name: str
    _relay: Relay

    async def exchange(
        self, request: bytes, limit: int, stop: asyncio.Event, seconds: float
    ) -> bytes:
        if self._relay.has_ended:
            raise SandboxLost("The sandbox has died.")
        ours, theirs = socket.socketpair()
        with ours:
            self._relay.open(theirs)
            async with asyncio.timeout(seconds):
                return await exchange_on(ours, request, limit, stop)


def run_options(limits: ResourceLimits, labels: Sequence[str]) -> list[str]:
    """Return the options that confine a container. `limits` are for all its processes together."""
    return [
        *_OPTIONS,
        f"--memory={limits.memory}",
        f"--memory-swap={limits.memory}",
        f"--pids-limit={limits.processes}",
        *(f"--env={spelling}=" for name in _PROXIES for spelling in (name, name.upper())),
        *(f"--label={each}" for each in labels),
    ]


@asynccontextmanager
async def run_container(
    engine: Engine,
    image: str,
    *,
    limits: ResourceLimits,
    labels: Sequence[str],
    env: Mapping[str, str],
    files: Mapping[str, bytes],
    egress: Egress | None,
) -> AsyncIterator[Container]:
    """Run a container until the block or this process ends. Raises SandboxError."""
    name = f"reprobot-{secrets.token_hex(8)}"
    rlimits = {"RLIMIT_FSIZE": limits.file_size, "RLIMIT_CORE": 0}
    files = {**files, f"{FILES}/guest": guest_archive("piped")}
    given = {
        "files": {path: base64.b64encode(content).decode() for path, content in files.items()},
        "settings": json.dumps({"limits": rlimits, "proxy_port": proxy.PORT if egress else 0}),
        "env": {**env, **(proxy.variables() if egress else {})},
    }
    with tempfile.TemporaryFile() as complaints:
        process = await asyncio.create_subprocess_exec(
            *(engine.program, "run", f"--name={name}", *run_options(limits, labels)),
            *("--", image, "-I", "-S", "-c", _BOOTSTRAP),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            env=engine.environ,
            start_new_session=True,
        )
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(json.dumps(given).encode() + b"\n")
            if not await _is_ready(process.stdout):
                said = os.pread(complaints.fileno(), 2000, 0).decode(errors="replace").strip()
                raise EngineFailed(f"The container did not start: {said or 'it gave no reason'}")
            relay = Relay(process.stdout, process.stdin, is_host=True)
            async with _relaying(relay, egress):
                yield Container(name, relay)
        finally:
            process.stdin.close()
            await await_uncancelled(_await_removal(engine, name, process))


async def _is_ready(output: asyncio.StreamReader) -> bool:
    try:
        return await asyncio.wait_for(output.readexactly(len(READY)), QUICK_SECONDS) == READY
    except EOFError:
        return False
    except TimeoutError:
        raise ProviderDown(
            f"The container did not start within {QUICK_SECONDS} seconds. The engine may be "
            "overloaded, or use the `vfs` storage driver, which copies the image each time."
        ) from None


@asynccontextmanager
async def _relaying(relay: Relay, egress: Egress | None) -> AsyncIterator[None]:
    """Run the relay, and serve each connection that the guest opens as a client of the proxy."""
    tasks: set[asyncio.Task[None]] = set()

    def accept() -> socket.socket:
        if not egress:
            raise ValueError("a closed sandbox opens no connection")
        ours, theirs = socket.socketpair()
        tasks.add(client := asyncio.create_task(proxy.handle_client(theirs, egress)))
        client.add_done_callback(tasks.discard)
        return ours

    tasks.add(asyncio.create_task(relay.run(accept)))
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await await_uncancelled(asyncio.wait(set(tasks)))


async def _await_removal(engine: Engine, name: str, process: asyncio.subprocess.Process) -> None:
    """Wait for the client, which removes the container once its input ends, or else force that."""
    assert process.stdout
    with suppress(TimeoutError):
        async with asyncio.timeout(QUICK_SECONDS):
            while await process.stdout.read(1 << 16):
                pass
            await process.wait()
    if process.returncode is None:
        process.kill()
    if process.returncode != 0:
        with suppress(SandboxError):
            await engine.call("rm", "--force", "--volumes", name)
