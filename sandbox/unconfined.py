"""The provider that uses a plain folder and a clean environment: no isolation, and open network."""

import asyncio
import json
import mmap
import os
import re
import stat
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Self

from sandbox.cleanup import await_uncancelled
from sandbox.client import Client, guest_archive
from sandbox.host.environment import HostEnvironment, check_tools
from sandbox.host.folders import Folders, copy
from sandbox.host.supervised import supervise
from sandbox.host.toolchains import base_python, fingerprint
from sandbox.protocol import (
    CLOSED,
    Capabilities,
    Network,
    Provider,
    ProviderOptions,
    Sandbox,
)

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")
_COPY = ("cp", "-a", "--reflink=auto") if sys.platform == "linux" else ("cp", "-a")


class UnconfinedProvider(Provider):
    name = "unconfined"
    capabilities = Capabilities(
        confines=False,
        sees_host_files=True,
        snapshots_whole_disk=False,
        snapshots_memory=False,
        shares_snapshots=False,
    )

    def __init__(self, root: Path) -> None:
        self._folders = Folders(root)
        self._environ = dict(os.environ)

    @classmethod
    def from_options(cls, options: ProviderOptions) -> Self:
        return cls(options.root)

    async def probe(self) -> None:
        await check_tools(self.start(CLOSED))

    async def toolchain(self) -> str:
        inherited = await asyncio.to_thread(HostEnvironment.read, self._environ)
        # Snapshots hold absolute paths, so they are of no use once the root has moved.
        return f"{fingerprint(inherited.path)} in {self._folders.root}"

    @asynccontextmanager
    async def start(
        self,
        network: Network,
        *,
        snapshot: str | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> AsyncIterator[Sandbox]:
        inherited = await asyncio.to_thread(HostEnvironment.read, self._environ)
        async with self._folders.new() as folder:
            home, scratch, archive = folder / "home", folder / "tmp", folder / "guest.zip"
            if snapshot is None:
                home.mkdir()
            else:
                await self._restore(snapshot, folder)
            scratch.mkdir()
            archive.write_bytes(guest_archive("supervisor"))
            env = inherited.environment(str(home)) | self._proxies() | {"TMPDIR": str(scratch)}
            command = [str(base_python()), "-I", "-S", str(archive)]
            async with supervise(command, folder, env=env) as supervisor:
                save = partial(self._save, folder)
                yield Client(supervisor, home=str(home), logs=f"{folder}/logs", save=save)

    async def kill_all(self, tags: Mapping[str, str]) -> None:
        """Do nothing: sandboxes die with their process; the next to end removes the folders."""

    async def has_snapshot(self, name: str) -> bool:
        return self._folders.has(name)

    async def drop_snapshot(self, name: str) -> None:
        await self._folders.drop(name)

    def _proxies(self) -> dict[str, str]:
        """Return the operator's proxy variables, without a user or password."""
        return {
            name: re.sub(r"[^/]*@", "", value)
            for name, value in self._environ.items()
            if name.lower() in _PROXY_VARIABLES
        }

    async def _save(self, folder: Path, name: str, _saw_secrets: bool) -> None:
        async with self._folders.new() as saved:
            await copy([*_COPY, str(folder / "home"), str(saved / "home")])
            await await_uncancelled(asyncio.to_thread(_record_mentions, saved, folder.name))
            self._folders.publish(saved, name)

    async def _restore(self, name: str, folder: Path) -> None:
        async with self._folders.snapshot(name) as saved:
            await copy([*_COPY, str(saved / "home"), str(folder / "home")])
            await await_uncancelled(asyncio.to_thread(_relocate, saved, folder))


PROVIDER = UnconfinedProvider


def _record_mentions(saved: Path, origin: str) -> None:
    """Save a list of the files and links that contain the snapshot's original folder name."""
    paths = [
        os.path.relpath(path, saved)
        for parent, folders, files in os.walk(saved / "home")
        for name in folders + files
        if _mentions(path := os.path.join(parent, name), origin)
    ]
    (saved / "mentions.json").write_text(json.dumps({"origin": origin, "paths": paths}))


def _mentions(path: str, origin: str) -> bool:
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        return origin in os.readlink(path)
    if not stat.S_ISREG(status.st_mode) or not status.st_size:
        return False
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        return content.find(origin.encode()) >= 0


def _relocate(saved: Path, folder: Path) -> None:
    """Rewrite a copy's absolute paths to its new folder. Equal-length names keep binaries valid."""
    mentions = json.loads((saved / "mentions.json").read_text())
    old, new = mentions["origin"], folder.name
    for path in (folder / each for each in mentions["paths"]):
        if path.is_symlink():
            target = os.readlink(path).replace(old, new)
            path.unlink()
            path.symlink_to(target)
        else:
            _replace_in_place(path, old.encode(), new.encode())


def _replace_in_place(path: Path, old: bytes, new: bytes) -> None:
    status = path.stat()
    path.chmod(0o600)
    with path.open("r+b") as file:
        content = file.read().replace(old, new)
        file.seek(0)
        file.write(content)
    path.chmod(stat.S_IMODE(status.st_mode))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))  # or builds would start again
