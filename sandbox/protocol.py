"""The sandbox and provider interfaces. tests/sandbox/test_contract.py checks every provider."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol, Self

if TYPE_CHECKING:
    from sandbox.retry import RetryPolicy

KEEP_BYTES = 64_000
FILE_BYTES = 64_000_000


class SandboxError(Exception):
    """The sandbox failed, as opposed to a command in it. The message names the cause."""

    is_transient = False
    """Whether the same work may succeed later, in a new sandbox."""


class SandboxUnavailable(SandboxError):
    """This provider cannot work here. The message gives the remedy."""


class ProviderDown(SandboxUnavailable):
    """The provider stayed unreachable, busy or full for as long as it was retried."""

    is_transient = True


class SandboxLost(SandboxError):
    """The sandbox died or did not answer by its deadline, or its snapshot is gone."""

    is_transient = True


@dataclass(frozen=True)
class Network:
    """Where a sandbox may connect to, for its whole life. Nothing may connect to it."""

    open: bool = False
    allow: tuple[str, ...] = ()
    """Hosts that a closed sandbox may still reach. `*.example.org` covers any depth below.

    E2B refuses such a wildcard, and reaches a named host on ports 80 and 443 only.
    """


OPEN = Network(open=True)
CLOSED = Network()


@dataclass(frozen=True)
class CommandResult:
    exit_code: int
    output: str
    """Interleaved stdout and stderr. Past `keep` bytes: the head, a gap marker and the tail."""
    omitted: int
    """The number of bytes left out of `output`."""
    log: str
    """The absolute path of a file in the sandbox that holds the output, up to FILE_BYTES."""
    seconds: float
    timed_out: bool
    blocked: tuple[str, ...] = ()
    """Each HOST:PORT that was refused since the last command, if the provider reports that."""
    stamp: str = ""
    """A checksum, equal after two commands only if no watched file changed. May be empty."""


class Sandbox(Protocol):
    """One running machine. Paths are absolute or relative to `home`. No call waits for ever."""

    @property
    def home(self) -> str:
        """The absolute path of `$HOME`, the folder that a snapshot is sure to keep."""

    async def run(
        self,
        command: str,
        *,
        timeout: float,
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        keep: int = KEEP_BYTES,
        watch: str = "",
        log: str = "",
    ) -> CommandResult:
        """Run a script of any length in a fresh bash, with no standard input.

        Returns when bash exits, leaving what it put in the background to run on. On a timeout or
        a cancellation, every process that the command started is killed. A timeout gives exit
        code 124, death by a signal 128 plus its number, and a missing `cwd` 1.

        `watch` is a file that lists paths from `cwd`, each ended by NUL, for `CommandResult.stamp`.
        `log` chooses `CommandResult.log`, so that it can be read while the command runs.
        """

    async def read(self, path: str, *, limit: int = FILE_BYTES) -> bytes:
        """Return a regular file's first `limit` bytes. Raises OSError as `open` would."""

    async def write(self, path: str, data: bytes) -> None:
        """Create or overwrite a file, making its parents and keeping its mode. Raises OSError."""

    async def snapshot(self, name: str, *, saw_secrets: bool = False) -> None:
        """Save the files under `name` ([a-z0-9-], up to 63), replacing any earlier snapshot.

        Logs and processes are never saved. To leave them out, this sandbox may lose them too.
        With `saw_secrets`, it raises rather than save any of the machine's memory.
        """


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """The features that differ between providers. No defaults, as a wrong guess could be unsafe."""

    confines: bool
    """Whether a command can reach only its own files, and the network that it was given."""
    sees_host_files: bool
    """Whether some of this machine's folders can be read from inside a sandbox."""
    snapshots_whole_disk: bool
    """Whether a snapshot keeps more than `$HOME`, so the whole disk needs a secret scan."""
    snapshots_memory: bool
    """Whether a snapshot may keep the machine's memory, unless it is taken with `saw_secrets`."""
    shares_snapshots: bool
    """Whether other machines, or other data folders, see the same snapshots."""


@dataclass(frozen=True, kw_only=True)
class Remedies:
    """Advice for an operator whose sandbox lacks something. The defaults suit local providers."""

    add_toolchains: str = "Install what your repositories need on this machine"
    add_programs: str = (
        "Install {them} on the machine that runs Reprobot (`sudo {install}` on Debian)"
    )
    add_memory: str = "Give this machine more"
    after_out_of_memory: str = "run Reprobot on a machine with more"
    move_tmp_to_disk: str = ""
    """The advice for a /tmp that is in memory; empty if that does no harm."""


@dataclass(frozen=True, kw_only=True)
class ProviderOptions:
    """The inputs for creating a provider."""

    root: Path
    """The provider's own folder on this machine."""
    retry: "RetryPolicy"
    settings: Mapping[str, str]
    """The value of each setting that the provider names in `reads`, if it is set."""
    hidden: Sequence[Path] = ()
    """Files and folders that no sandbox may see."""
    interactive: bool = False
    """Whether a person is waiting, so that retries should be brief and no image is fetched."""


class Provider(Protocol):
    """A source of sandboxes. Subclass it, and name the module in sandbox/registry.py."""

    name: ClassVar[str]
    capabilities: ClassVar[Capabilities]
    remedies: ClassVar[Remedies] = Remedies()
    reads: ClassVar[tuple[str, ...]] = ()
    """The names, as in `Settings`, of the settings that the provider is given."""
    requires: ClassVar[tuple[str, ...]] = ()
    """The settings in `reads` that must be set."""

    @classmethod
    def from_options(cls, options: ProviderOptions) -> Self:
        """Make the provider, without starting or contacting anything."""

    def warnings(self) -> list[str]:
        """Return what the operator should be told at start-up."""
        return []

    def check_settings(self) -> None:
        """Raise SandboxUnavailable for settings that `reprobot doctor` should refuse."""
        return

    async def probe(self) -> None:
        """Raise SandboxUnavailable unless sandboxes work here."""

    async def toolchain(self) -> str:
        """Return a string that changes whenever the tools in a new sandbox change."""

    def start(
        self,
        network: Network,
        *,
        snapshot: str | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> AbstractAsyncContextManager[Sandbox]:
        """Start a private sandbox, empty or from a snapshot. Leaving the block kills it."""

    async def kill_all(self, tags: Mapping[str, str]) -> None:
        """Kill the sandboxes with these tags that have outlived the process which started them."""

    async def has_snapshot(self, name: str) -> bool: ...

    async def drop_snapshot(self, name: str) -> None: ...


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]{1,63}", name):
        raise SandboxError(f"{name!r} cannot name a snapshot: use 1 to 63 of a-z, 0-9 and '-'.")
    return name


def missing_snapshot(name: str) -> SandboxLost:
    """Return the error for a deleted snapshot. It makes a run restart, and so rebuild it."""
    return SandboxLost(f"There is no snapshot named {name!r}. Try again, which rebuilds it.")
