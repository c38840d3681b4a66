"""A sandbox's home folder: an overlay on its snapshot or, where that cannot work, a copy of it.

With overlays nothing is copied. A snapshot is the very folder that a sandbox wrote, so its files
keep their inode numbers and times, and git and build tools see that they have not changed.
"""

import asyncio
import os
import subprocess
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from sandbox.cleanup import await_uncancelled
from sandbox.host.folders import Folders, copy, layers
from sandbox.local import bubblewrap
from sandbox.local.bubblewrap import Overlay, make_writable
from sandbox.local.view import system_view
from sandbox.protocol import missing_snapshot

_FIRST_WITH_OVERLAYS = (0, 11)


class Home:
    def __init__(self, bwrap: str, folders: Folders, folder: Path, held: AsyncExitStack) -> None:
        """Make an empty home in a sandbox's `folder`. `held` keeps what it lies on alive."""
        self.folder = folder
        self._bwrap = bwrap
        self._folders = folders
        self._held = held
        self._below: Path | None = None
        _make_room_for_changes(folder)

    @property
    def mount(self) -> Path | Overlay:
        if not self._below:
            return self.folder / "home"
        return Overlay([layer / "home" for layer in layers(self._below)], self.folder)

    async def restore(self, name: str, *, overlay: bool) -> None:
        if overlay:
            self._below = await self._held.enter_async_context(self._folders.snapshot(name))
            return
        async with self._folders.snapshot(name) as saved:
            if len(layers(saved)) > 1:
                raise missing_snapshot(name)
            await self._copy(saved, self.folder)

    async def save_as_layer(self, name: str) -> None:
        """Move what has been written into a snapshot, and lie on that. Nothing may be running."""
        saved = await self._held.enter_async_context(self._folders.new())
        (self.folder / "home").chmod(0o755)  # or a sandbox could keep it from being moved
        (self.folder / "home").rename(saved / "home")
        make_writable(self.folder / "home")
        self._folders.publish(saved, name, self._below)
        self._below = saved

    async def save_copy(self, name: str) -> None:
        async with self._folders.new() as saved:
            make_writable(saved / "home")
            await self._copy(self.folder, saved)
            self._folders.publish(saved, name)

    async def _copy(self, source: Path, target: Path) -> None:
        """Copy a home folder in its own bubblewrap, so a link swapped in mid-copy leads nowhere."""
        with bubblewrap.launch(
            self._bwrap,
            system_view(),
            ["cp", "-a", "--reflink=auto", "/from/.", "/to"],
            writable={Path("/to"): target / "home"},
            readable={Path("/from"): source / "home"},
            options=["--cap-add", "CAP_DAC_OVERRIDE"],  # for files that their owner may not read
        ) as launch:
            await copy(launch.command)


async def can_overlay(bwrap: str, folders: Folders) -> bool:
    """Try an overlay. The kernel, or the file system that holds the sandboxes, may not allow one.

    Some file systems mount one and then cannot replace a folder in it, so that is tried too.
    """
    if await asyncio.to_thread(bubblewrap.version, bwrap) < _FIRST_WITH_OVERLAYS:
        return False
    async with folders.new() as folder:
        return await await_uncancelled(asyncio.to_thread(_try_overlay, bwrap, folder))


def _try_overlay(bwrap: str, folder: Path) -> bool:
    _make_room_for_changes(folder)
    make_writable(folder / "lower")
    make_writable(folder / "lower/old")
    command = ["sh", "-c", "rmdir /to/old && mkdir /to/old"]
    writable = {Path("/to"): Overlay([folder / "lower"], folder)}
    with (
        bubblewrap.launch(bwrap, system_view(), command, writable=writable) as launch,
        suppress(subprocess.SubprocessError),
    ):
        env = {"PATH": os.defpath}
        subprocess.run(launch.command, capture_output=True, check=True, timeout=30, env=env)
        return True
    return False


def _make_room_for_changes(folder: Path) -> None:
    folder.chmod(0o755)  # whatever the umask, the sandbox's uid has to pass through it
    make_writable(folder / "home")
    make_writable(folder / "work")
