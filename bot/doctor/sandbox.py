"""Checks of each sandbox guarantee that a run relies on.

The closed network is checked with an open sandbox as the control. The targets are hosts that the
operator's settings send Reprobot to anyway, and no others.
"""

import asyncio
import hashlib
import json
import secrets
import shlex
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.resources import files
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from bot.doctor.checkup import Checkup, Diagnosis
from bot.languages import LANGUAGES
from bot.settings import OPENAI_URL, Settings
from sandbox import CLOSED, OPEN, Network, Provider, SandboxError

Way = Literal["tcp", "proxy", "dns", "named"]
"""A way to reach a target. `named` is not one: it marks a target that only DNS could resolve."""
Reach = Mapping[str, frozenset[Way]]
"""The ways that reached each target, keyed by the target's URL."""

SECONDS = 90.0
_TOOLCHAINS = {
    each.title or name: each.programs for name, each in LANGUAGES.items() if each.programs
}
_MIN_MEMORY_MB = 1_800
# In a container, /proc/meminfo describes the whole machine, so the cgroup's limit is read too.
_READ_MEMORY_MB = """
cat /proc/meminfo /sys/fs/cgroup/{memory.max,memory/memory.limit_in_bytes} 2>/dev/null |
  awk '/^MemTotal/ {print int($2/1024)} /^[0-9]+$/ {print int($1/1048576)}'
"""
_SEE_DOCS = "docs/sandboxes.md says what each needs. --sandbox or REPROBOT_SANDBOX chooses another."
_REPORT = "Try again. If it is the same, choose another sandbox and report this to Reprobot."
_SCRIPT_WITH_CHILD = "for _ in {1..600}; do echo >>beats; sleep 0.05; done & sleep 30"
_TAGS = {"purpose": "doctor"}
_CONNECTED: frozenset[Way] = frozenset({"tcp", "proxy"})
_LOOK_UP_SECONDS = 5
_LEAKS: Mapping[Way, str] = {"tcp": "reached", "proxy": "reached by a proxy", "dns": "looked up"}


async def check_start(checkup: Checkup, make: Callable[[], Provider]) -> Provider | None:
    """Make the provider and try a sandbox. Return the provider, or None if it does not work."""
    provider = None

    async def start() -> Diagnosis:
        nonlocal provider
        provider = make()
        provider.check_settings()
        began = time.monotonic()
        await provider.probe()
        took = time.monotonic() - began
        await provider.toolchain()
        detail = f"`{provider.name}` started, and found git, tar and Python, in {took:.1f} s."
        if not provider.capabilities.confines:
            remedy = "For code that you would not run by hand, use `local`, `container` or `e2b`."
            danger = "It confines nothing: code can read your keys, and the network stays open."
            return Diagnosis("warning", f"{detail} {danger}", remedy)
        return Diagnosis("passed", detail)

    return provider if await checkup.run("sandbox.start", start(), _SEE_DOCS, SECONDS) else None


async def check_guarantees(checkup: Checkup, settings: Settings, provider: Provider) -> None:
    await checkup.run("sandbox.toolchains", _toolchains(provider), _REPORT, SECONDS)
    await checkup.run("sandbox.files", _files(provider), _REPORT, SECONDS)
    await checkup.run("sandbox.timeout", _timeout(provider), _REPORT, SECONDS)
    await checkup.run("sandbox.snapshot", _snapshot(provider), _REPORT, 2 * SECONDS)
    checks, urls = NetworkChecks(provider), configured_urls(settings)
    if not provider.capabilities.confines:
        detail = f"`{provider.name}` has no closed network."
        checkup.record("sandbox.network", Diagnosis("skipped", detail))
    elif not urls:
        remedy = "Set up the App or a key for the model, or set REPROBOT_GITHUB_API_URL."
        checkup.record(
            "sandbox.network", Diagnosis("skipped", "No setting gives a host to try.", remedy)
        )
    elif await checkup.run("sandbox.network", _network(checks, urls), _REPORT, SECONDS):
        await checkup.run("sandbox.allow", checks.allows(), _REPORT, SECONDS)


async def _toolchains(provider: Provider) -> Diagnosis:
    programs = " ".join(dict.fromkeys(name for each in _TOOLCHAINS.values() for name in each))
    find = f'for name in {programs}; do type -P "$name" >/dev/null && echo "$name"; done'
    async with provider.start(CLOSED, tags=_TAGS) as sandbox:
        found = (await sandbox.run(find, timeout=30)).output.split()
        memory = await sandbox.run(_READ_MEMORY_MB, timeout=30)
        tmp = await sandbox.run("stat -f -c %T /tmp", timeout=30)
    lacking = {kind: [p for p in needs if p not in found] for kind, needs in _TOOLCHAINS.items()}
    has = ", ".join(kind for kind, absent in lacking.items() if not absent)
    lacks = ", ".join(f"{kind} ({' '.join(absent)})" for kind, absent in lacking.items() if absent)
    detail = f"It has {has or 'no toolchain'}." + (f" It lacks {lacks}." if lacks else "")
    remedies = provider.remedies
    sizes = [int(word) for word in memory.output.split() if word.isdecimal()]
    if sizes and (size := min(sizes)) < _MIN_MEMORY_MB:
        danger = f"Its {size} MB of memory is too little for many."
        return Diagnosis("warning", f"{detail} {danger}", f"{remedies.add_memory}.")
    if remedies.move_tmp_to_disk and tmp.output.strip() == "tmpfs":
        danger = "Its /tmp is in memory, where a large install will not fit."
        return Diagnosis("warning", f"{detail} {danger}", remedies.move_tmp_to_disk)
    remedy = f"{remedies.add_toolchains}, or use `system_packages`."
    return Diagnosis("passed", detail, remedy if lacks else "")


async def _files(provider: Provider) -> Diagnosis:
    data = secrets.token_bytes(300_000)
    digest = "import hashlib, sys; print(hashlib.sha256(sys.stdin.buffer.read()).hexdigest())"
    async with provider.start(CLOSED, tags=_TAGS) as sandbox:
        await sandbox.write("doctor/in", data)
        ran = await sandbox.run(
            f"cp in out; python3 -c '{digest}' <in; exit 3", cwd="doctor", timeout=30
        )
        back = await sandbox.read("doctor/out")
    if ran.exit_code != 3 or hashlib.sha256(data).hexdigest() not in ran.output:
        raise SandboxError(f"A command did not see the file that was written: {ran.output}")
    if back != data:
        raise SandboxError("A file came back changed.")
    return Diagnosis("passed", "300 kB went in, through a command and out again, unchanged.")


async def _timeout(provider: Provider) -> Diagnosis:
    async with provider.start(CLOSED, tags=_TAGS) as sandbox:
        ran = await sandbox.run(_SCRIPT_WITH_CHILD, timeout=1)
        after = await sandbox.run("rm -f beats && sleep 0.3 && ! test -e beats", timeout=30)
    if not ran.timed_out:
        raise SandboxError(f"A command that should have timed out exited with {ran.exit_code}.")
    if after.exit_code:
        raise SandboxError(f"A command timed out, but its child is still running. {after.output}")
    return Diagnosis("passed", "A command that ran too long was killed, and its child too.")


async def _snapshot(provider: Provider) -> Diagnosis:
    name = f"doctor-{secrets.token_hex(6)}"
    try:
        async with provider.start(CLOSED, tags=_TAGS) as sandbox:
            await sandbox.write("saved", name.encode())
            await sandbox.snapshot(name)
        async with provider.start(CLOSED, snapshot=name, tags=_TAGS) as copy:
            restored = await copy.run("cat saved", timeout=30)
    finally:
        async with asyncio.timeout(30):  # the check's own timeout may have expired already
            await provider.drop_snapshot(name)
    if restored.output != name:
        raise SandboxError(f"A snapshot lost a file: {restored.output}")
    if await provider.has_snapshot(name):
        raise SandboxError(f"The snapshot {name} is still there after it was dropped.")
    return Diagnosis("passed", "A snapshot was saved, restored and dropped.")


@dataclass(frozen=True)
class ProbeTarget:
    url: str
    host: str
    port: int
    tls: bool
    addresses: tuple[str, ...] = ()
    """The IP addresses as resolved here, so that blocked DNS cannot hide an open network."""

    @classmethod
    def of(cls, url: str) -> Self:
        parts = urlsplit(url)
        tls, place = parts.scheme == "https", parts.netloc.rpartition("@")[2]
        port = parts.port or (443 if tls else 80)
        return cls(f"{parts.scheme}://{place}", parts.hostname or "", port, tls)

    async def resolved(self) -> Self:
        look_up = asyncio.get_running_loop().getaddrinfo(self.host, None, type=socket.SOCK_STREAM)
        try:
            found = await asyncio.wait_for(look_up, _LOOK_UP_SECONDS)
        except (OSError, ValueError):
            return self
        one_of_each_family = {family: str(address[0]) for family, *_, address in found}
        return replace(self, addresses=tuple(one_of_each_family.values()))


def configured_urls(settings: Settings) -> list[str]:
    has_github = settings.app_id or "github_api_url" in settings.model_fields_set
    model = {
        "anthropic": settings.anthropic_base_url,
        "openai": settings.openai_base_url or OPENAI_URL,
        "bedrock": settings.anthropic_bedrock_base_url,
        "vertex": settings.anthropic_vertex_base_url,
        "foundry": settings.anthropic_foundry_base_url,
    }[settings.model_provider]
    if not model and settings.model_provider == "anthropic" and settings.anthropic_api_key:
        from bot.agent.models.claude.endpoint import API_URL

        model = API_URL
    return list(filter(None, [settings.github_api_url if has_github else None, model]))


class NetworkChecks:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._reachable: ProbeTarget | None = None

    async def closes(self, targets: Sequence[ProbeTarget]) -> Diagnosis:
        """Check that a closed sandbox cannot reach the targets that an open one can."""
        control = await self._reach(OPEN, targets)
        self._reachable = next((t for t in targets if control[t.url] & _CONNECTED), None)
        return judge(control, await self._reach(CLOSED, targets))

    async def allows(self) -> Diagnosis:
        """Check that a closed sandbox reaches a host on its allow list."""
        target = self._reachable
        if not target:
            return Diagnosis("skipped", "It needs a host that an open sandbox reaches.")
        reach = await self._reach(Network(allow=(target.host,)), [replace(target, addresses=())])
        if reach[target.url] & _CONNECTED:
            return Diagnosis(
                "passed", f"A closed sandbox reaches {target.host} once it is allowed."
            )
        detail = f"A closed sandbox cannot reach {target.url} although it is allowed."
        remedy = "Only `network.allow` in reprobot.yml needs that. E2B opens ports 80 and 443 only."
        return Diagnosis("warning", detail, remedy)

    async def _reach(self, network: Network, targets: Sequence[ProbeTarget]) -> Reach:
        listed = json.dumps([asdict(target) for target in targets])
        async with self._provider.start(network, tags=_TAGS) as sandbox:
            await sandbox.write(
                "network_probe.py", (files(__package__) / "network_probe.py").read_bytes()
            )
            ran = await sandbox.run(
                f"python3 -I network_probe.py {shlex.quote(listed)}", timeout=30
            )
        if ran.exit_code:
            raise SandboxError(f"The probe exited with {ran.exit_code}: {ran.output}")
        return TypeAdapter(dict[str, frozenset[Way]]).validate_json(ran.output)


async def _network(checks: NetworkChecks, urls: list[str]) -> Diagnosis:
    targets = dict.fromkeys(map(ProbeTarget.of, urls))
    return await checks.closes(await asyncio.gather(*(each.resolved() for each in targets)))


def judge(control: Reach, closed: Reach) -> Diagnosis:
    leaks = [f"{did} {url}" for url in closed for way, did in _LEAKS.items() if way in closed[url]]
    if leaks:
        remedy = "Do not use this sandbox: an issue could have code sent out. Please report this."
        return Diagnosis("failed", f"A closed sandbox {' and '.join(leaks)}.", remedy)
    reached = [url for url, ways in control.items() if ways & _CONNECTED]
    if not reached:
        detail = f"A closed sandbox cannot reach {', '.join(control)}, but nor can an open one."
        remedy = (
            "Set-up needs the network, so check that this machine is online. Local and container "
            "sandboxes never reach it, nor a private host that REPROBOT_PRIVATE_HOSTS omits."
        )
        return Diagnosis("inconclusive", detail, remedy)
    if named := next((url for url in reached if "named" in control[url]), None):
        detail = (
            f"An open sandbox reaches {named}. A closed one can neither connect nor look it up."
        )
        return Diagnosis("passed", detail)
    detail = (
        f"An open sandbox reaches {reached[0]} and a closed one does not. That host needs no "
        "look-up, so DNS was not tried."
    )
    return Diagnosis("inconclusive", detail, "Give the host by a name that is in DNS.")
