"""Reading a clone on this machine in place: nothing is copied from it or written to it."""

import asyncio
import hashlib
import os
from pathlib import Path

from bot.git import Mirror, Remote
from bot.git.process import writing_in
from bot.git.remote import git_folder, resolve
from bot.git.repair import write_atomically


async def borrow(repo: Path, rev: str, folder: Path) -> tuple[Mirror, str]:
    """Return a mirror in `folder` that borrows the clone's objects, and the commit of `rev`.

    The mirror has settings of its own, so the clone's cannot make git run a program or fetch.
    """
    clone = Remote(str(repo))
    commit = await resolve(clone, rev)
    source = await git_folder(clone)
    name = hashlib.sha256(bytes(source)).hexdigest()[:16]
    mirror = await Mirror.open(folder / f"view-{name}.git")
    async with mirror.lock("borrow"):
        with writing_in(mirror.path):
            await asyncio.to_thread(_link_objects, source, mirror.path)
    return mirror, commit


def _link_objects(source: Path, mirror: Path) -> None:
    escaped = "".join(f"\\{byte:03o}" for byte in os.fsencode(source / "objects"))
    write_atomically(mirror / "objects/info/alternates", f'"{escaped}"\n'.encode())
    try:
        write_atomically(mirror / "shallow", (source / "shallow").read_bytes())
    except FileNotFoundError:
        (mirror / "shallow").unlink(missing_ok=True)
