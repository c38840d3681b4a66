"""What every sandbox promises. tests/sandbox/test_contract.py holds each provider to it."""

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
    """The provider stayed out of reach, busy or full for as long as it was retried."""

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
    """Both streams, interleaved. Past `keep` bytes: the head, a line about the gap, the tail."""
    omitted: int
    """How many bytes fell in that gap."""
    log: str
    """The absolute path of a file in the sandbox that holds the output, up to FILE_BYTES."""
    seconds: float
    timed_out: bool
    blocked: tuple[str, ...] = ()
    """Each HOST:PORT that was refused since the last command, from a sandbox that can tell."""
    stamp: str = ""
    """Equal for two commands only if no watched file changed between their ends. May be empty."""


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
    ) -> CommandResult:
        """Run a script of any length in a fresh bash, with no standard input.

        Returns when bash exits, leaving what it put in the background to run on. On a timeout or
        a cancellation, every process that the command started is killed. A timeout gives exit
        code 124, death by a signal 128 plus its number, and a missing `cwd` 1.

        `watch` is a file that lists paths from `cwd`, each ended by NUL, for `Result.stamp`.
        """

    async def read(self, path: str, *, limit: int = FILE_BYTES) -> bytes:
        """A regular file's first `limit` bytes. Raises OSError as `open` would."""

    async def write(self, path: str, data: bytes) -> None:
        """Create or overwrite a file, making its parents and keeping its mode. Raises OSError."""

    async def snapshot(self, name: str, *, saw_secrets: bool = False) -> None:
        """Save the files under `name` ([a-z0-9-], up to 63), replacing any earlier snapshot.

        Logs and processes are never saved. To leave them out, this sandbox may lose them too.
        With `saw_secrets`, it raises rather than save any of the machine's memory.
        """


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What differs between providers. None has a default, since a wrong guess could be unsafe."""

    confines: bool
    """A command can reach only its own files, and the network that it was given."""
    sees_host_files: bool
    """Some of this machine's folders can be read from inside."""
    snapshots_whole_disk: bool
    """A snapshot keeps more than `$HOME`, so the whole disk must be searched for secrets."""
    snapshots_memory: bool
    """A snapshot keeps the machine's memory, unless it is told that there were secrets."""
    shares_snapshots: bool
    """Other machines see the same snapshots."""


@dataclass(frozen=True, kw_only=True)
class Remedies:
    """What to tell an operator whose sandbox falls short. The defaults suit this machine."""

    add_toolchains: str = "Install what your repositories need on this machine"
    add_programs: str = (
        "Install {them} on the machine that runs Reprobot (`sudo {install}` on Debian)"
    )
    add_memory: str = "Give this machine more"
    after_out_of_memory: str = "run Reprobot on a machine with more"
    move_tmp_to_disk: str = ""
    """Empty if it does no harm that /tmp is in memory."""


@dataclass(frozen=True, kw_only=True)
class ProviderOptions:
    """What a provider is made from."""

    root: Path
    """A folder of its own on this machine."""
    retry: "RetryPolicy"
    settings: Mapping[str, str]
    """The value of each setting that the provider names in `reads`, if it is set."""
    hidden: Sequence[Path] = ()
    """Files and folders that no sandbox may see."""
    interactive: bool = False
    """Whether a person is waiting, so that retries should be brief."""


class Provider(Protocol):
    """A source of sandboxes. Subclass it, and name the module in sandbox/registry.py."""

    name: ClassVar[str]
    capabilities: ClassVar[Capabilities]
    remedies: ClassVar[Remedies] = Remedies()
    reads: ClassVar[tuple[str, ...]] = ()
    """The operator's settings that it is given, by their names in `Settings`."""
    requires: ClassVar[tuple[str, ...]] = ()
    """Those among them that must be set."""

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
        """A string that changes when the tools that a new sandbox starts with do."""

    def start(
        self,
        network: Network,
        *,
        snapshot: str | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> AbstractAsyncContextManager[Sandbox]:
        """A private sandbox, empty or copied from a snapshot, killed however the block ends."""

    async def kill_all(self, tags: Mapping[str, str]) -> None:
        """Kill the sandboxes with these tags that have outlived the process which started them."""

    async def has_snapshot(self, name: str) -> bool: ...

    async def drop_snapshot(self, name: str) -> None: ...
