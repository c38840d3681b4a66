"""The check that a closed sandbox has no network, with an open sandbox as the control.

The targets are hosts that the operator's settings send Reprobot to anyway, and no others.
"""

import asyncio
import json
import shlex
import socket
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.resources import files
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from bot.doctor.checkup import Diagnosis
from bot.settings import Settings
from sandbox import CLOSED, OPEN, Network, Provider, SandboxError

Way = Literal["tcp", "proxy", "dns", "named"]
"""A way to reach a target. `named` is not one: it marks a target that only DNS could resolve."""
Reach = Mapping[str, frozenset[Way]]
"""The ways that reached each target, keyed by the target's URL."""

TAGS = {"purpose": "doctor"}
_CONNECTED: frozenset[Way] = frozenset({"tcp", "proxy"})
_LOOK_UP_SECONDS = 5
_LEAKS: Mapping[Way, str] = {"tcp": "reached", "proxy": "reached by a proxy", "dns": "looked up"}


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
        async with self._provider.start(network, tags=TAGS) as sandbox:
            await sandbox.write(
                "network_probe.py", (files(__package__) / "network_probe.py").read_bytes()
            )
            ran = await sandbox.run(
                f"python3 -I network_probe.py {shlex.quote(listed)}", timeout=30
            )
        if ran.exit_code:
            raise SandboxError(f"The probe exited with {ran.exit_code}: {ran.output}")
        return TypeAdapter(dict[str, frozenset[Way]]).validate_json(ran.output)


def judge(control: Reach, closed: Reach) -> Diagnosis:
    leaks = [f"{did} {url}" for url in closed for way, did in _LEAKS.items() if way in closed[url]]
    if leaks:
        remedy = "Do not use this sandbox: an issue could have code sent out. Please report this."
        return Diagnosis("failed", f"A closed sandbox {' and '.join(leaks)}.", remedy)
    reached = [url for url, ways in control.items() if ways & _CONNECTED]
    if not reached:
        detail = f"A closed sandbox cannot reach {', '.join(control)}, but nor can an open one."
        remedy = (
            "Set-up needs the network, so check that this machine is online. The local sandbox "
            "never reaches this machine, nor a private host that REPROBOT_PRIVATE_HOSTS omits."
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
