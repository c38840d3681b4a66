"""The folders that hold sandboxes and snapshots, shared safely by any number of processes.

A folder lives while a process holds a lock on it or a snapshot's name leads to it. That one rule
clears away finished sandboxes, replaced snapshots, and whatever a killed process left behind.

A snapshot may hold only its differences from another folder. Its link `below` then leads there.
"""

import asyncio
import fcntl
import os
import secrets
import shutil
import subprocess
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

from sandbox.cleanup import await_uncancelled
from sandbox.protocol import ProviderDown, SandboxError, SandboxLost, checked_name, missing_snapshot

LEAST_FREE_BYTES = 1 << 20
_COPY_SECONDS = 1800


class Folders:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._pool = self.root / "pool"
        self._names = self.root / "snapshots"

    @asynccontextmanager
    async def new(self) -> AsyncIterator[Path]:
        """Yield an empty folder with a random fixed-length name. It is removed unless published.

        Raises ProviderDown if the disk is full, also in place of an error that the full disk
        caused.
        """
        folder = self._pool / secrets.token_hex(6)
        async with self._locks_then_sweep() as held:
            try:
                with self._pool_lock():
                    folder.mkdir()
                    held.enter_context(_locked(folder, fcntl.LOCK_SH))
                require_disk_space(folder, ProviderDown)
                yield folder
            except (OSError, SandboxError) as error:
                if not isinstance(error, SandboxLost):
                    require_disk_space(self.root, ProviderDown)
                raise

    @asynccontextmanager
    async def snapshot(self, name: str) -> AsyncIterator[Path]:
        """Yield a snapshot's folder, which stays intact even if the name is replaced or dropped."""
        async with self._locks_then_sweep() as held:
            with self._pool_lock():
                if not self.has(name):
                    raise missing_snapshot(name)
                folder = (self._names / name).resolve()
                for layer in layers(folder):
                    held.enter_context(_locked(layer, fcntl.LOCK_SH))
            yield folder

    def has(self, name: str) -> bool:
        return (self._names / checked_name(name)).is_dir()

    def is_layered(self, name: str) -> bool:
        return len(layers(self._names / checked_name(name))) > 1

    def publish(self, folder: Path, name: str, below: Path | None = None) -> None:
        """Make `folder` the snapshot called `name`, atomically replacing any earlier one.

        `below` is the folder that it lies on, which the caller must be holding.
        """
        if below:
            (folder / "below").symlink_to(Path("..", below.name))
        link = folder / "link"
        link.symlink_to(Path("..", folder.relative_to(self.root)))
        with self._pool_lock():
            link.replace(self._names / checked_name(name))

    async def drop(self, name: str) -> None:
        (self._names / checked_name(name)).unlink(missing_ok=True)
        await asyncio.to_thread(self._sweep)

    @asynccontextmanager
    async def _locks_then_sweep(self) -> AsyncIterator[ExitStack]:
        try:
            with ExitStack() as held:
                yield held
        finally:
            await await_uncancelled(asyncio.to_thread(self._sweep))

    @contextmanager
    def _pool_lock(self) -> Iterator[None]:
        """Lock the pool for a few system calls, so that no folder is swept as it is claimed."""
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            self._pool.mkdir(mode=0o700, exist_ok=True)
            self._names.mkdir(mode=0o700, exist_ok=True)
            with _locked(self._pool, fcntl.LOCK_EX):
                yield
        except OSError as error:
            raise SandboxError(f"Sandboxes cannot be kept in {self.root}: {error}") from error

    def _sweep(self) -> None:
        with ExitStack() as held:
            unused = []
            with self._pool_lock():
                named = {each for link in self._names.iterdir() for each in layers(link.resolve())}
                for folder in set(self._pool.iterdir()) - named:
                    with suppress(BlockingIOError, FileNotFoundError):
                        held.enter_context(_locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
                        unused.append(folder)
            for folder in unused:
                _remove(folder)


def layers(folder: Path) -> list[Path]:
    """Return the folders that make up a snapshot, lowest first."""
    below = folder / "below"
    return [*layers(below.resolve()), folder] if below.is_symlink() else [folder]


def require_disk_space(folder: Path, error: type[SandboxError]) -> None:
    """Raise `error` if the folder's disk is full."""
    with suppress(OSError):
        if shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
            raise error("The disk that holds the sandboxes is full.")


async def copy(command: Sequence[str]) -> None:
    """Run a command that copies a folder."""
    process = await asyncio.create_subprocess_exec(
        *command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, env={"PATH": os.defpath}
    )
    try:
        _, complaints = await asyncio.wait_for(process.communicate(), _COPY_SECONDS)
    except TimeoutError:
        raise SandboxError(f"Copying a snapshot took over {_COPY_SECONDS} seconds.") from None
    finally:
        if process.returncode is None:
            process.kill()
            await await_uncancelled(process.wait())
    if process.returncode:
        said = complaints[:1000].decode(errors="replace").strip()
        raise SandboxError(f"A snapshot could not be copied: {said}")


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        # Closing is not enough: a child that is being started shares the lock for a moment.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def _remove(folder: Path) -> None:
    """Delete a folder with rm, which, unlike shutil.rmtree, handles any depth.

    Neither rm nor chmod follows a link.
    """

    def succeeds(*command: str) -> bool:
        done = subprocess.run([*command, folder], capture_output=True, env={"PATH": os.defpath})
        return done.returncode == 0

    if not succeeds("rm", "-rf"):
        succeeds("chmod", "-R", "u+rwX")
        succeeds("rm", "-rf")
