"""Checks of each sandbox guarantee that a run relies on."""

import asyncio
import hashlib
import secrets
import time
from collections.abc import Callable

from bot.doctor.checkup import Checkup, Diagnosis
from bot.doctor.network import TAGS, NetworkChecks, ProbeTarget, configured_urls
from bot.languages import LANGUAGES
from bot.settings import Settings
from sandbox import CLOSED, Provider, SandboxError

SECONDS = 90.0
_TOOLCHAINS = {
    each.title or name: each.programs for name, each in LANGUAGES.items() if each.programs
}
_MIN_MEMORY_MB = 1_800
_SEE_DOCS = "docs/sandboxes.md says what each needs. --sandbox or REPROBOT_SANDBOX chooses another."
_REPORT = "Try again. If it is the same, choose another sandbox and report this to Reprobot."
_SCRIPT_WITH_CHILD = "for _ in {1..600}; do echo >>beats; sleep 0.05; done & sleep 30"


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
            remedy = "For code that you would not run by hand, use `local` or `e2b`."
            danger = "It confines nothing: code can read your keys, and the network stays open."
            return Diagnosis("warning", f"{detail} {danger}", remedy)
        return Diagnosis("passed", detail)

    return provider if await checkup.run("sandbox.start", start(), _SEE_DOCS, SECONDS) else None


async def check_guarantees(checkup: Checkup, settings: Settings, provider: Provider) -> None:
    await checkup.run("sandbox.toolchains", _toolchains(provider), _REPORT, SECONDS)
    await checkup.run("sandbox.files", _files(provider), _REPORT, SECONDS)
    await checkup.run("sandbox.timeout", _timeout(provider), _REPORT, SECONDS)
    await checkup.run("sandbox.snapshot", _snapshot(provider), _REPORT, 2 * SECONDS)
    trial, urls = NetworkChecks(provider), configured_urls(settings)
    if not provider.capabilities.confines:
        detail = f"`{provider.name}` has no closed network."
        checkup.record("sandbox.network", Diagnosis("skipped", detail))
    elif not urls:
        remedy = "Set up the App or a key for the model, or set REPROBOT_GITHUB_API_URL."
        checkup.record(
            "sandbox.network", Diagnosis("skipped", "No setting gives a host to try.", remedy)
        )
    elif await checkup.run("sandbox.network", _check_network_closed(trial, urls), _REPORT, SECONDS):
        await checkup.run("sandbox.allow", trial.allows(), _REPORT, SECONDS)


async def _check_network_closed(trial: NetworkChecks, urls: list[str]) -> Diagnosis:
    targets = dict.fromkeys(map(ProbeTarget.of, urls))
    return await trial.closes(await asyncio.gather(*(each.resolved() for each in targets)))


async def _toolchains(provider: Provider) -> Diagnosis:
    programs = " ".join(dict.fromkeys(name for each in _TOOLCHAINS.values() for name in each))
    find = f'for name in {programs}; do type -P "$name" >/dev/null && echo "$name"; done'
    async with provider.start(CLOSED, tags=TAGS) as sandbox:
        found = (await sandbox.run(find, timeout=30)).output.split()
        memory = await sandbox.run(
            "awk '/^MemTotal/ {print int($2/1024)}' /proc/meminfo", timeout=30
        )
        tmp = await sandbox.run("stat -f -c %T /tmp", timeout=30)
    lacking = {kind: [p for p in needs if p not in found] for kind, needs in _TOOLCHAINS.items()}
    has = ", ".join(kind for kind, absent in lacking.items() if not absent)
    lacks = ", ".join(f"{kind} ({' '.join(absent)})" for kind, absent in lacking.items() if absent)
    detail = f"It has {has or 'no toolchain'}." + (f" It lacks {lacks}." if lacks else "")
    remedies = provider.remedies
    if (size := memory.output.strip()).isdecimal() and int(size) < _MIN_MEMORY_MB:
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
    async with provider.start(CLOSED, tags=TAGS) as sandbox:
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
    async with provider.start(CLOSED, tags=TAGS) as sandbox:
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
        async with provider.start(CLOSED, tags=TAGS) as sandbox:
            await sandbox.write("saved", name.encode())
            await sandbox.snapshot(name)
        async with provider.start(CLOSED, snapshot=name, tags=TAGS) as copy:
            restored = await copy.run("cat saved", timeout=30)
    finally:
        async with asyncio.timeout(30):  # the check's own timeout may have expired already
            await provider.drop_snapshot(name)
    if restored.output != name:
        raise SandboxError(f"A snapshot lost a file: {restored.output}")
    if await provider.has_snapshot(name):
        raise SandboxError(f"The snapshot {name} is still there after it was dropped.")
    return Diagnosis("passed", "A snapshot was saved, restored and dropped.")
