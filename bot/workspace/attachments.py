"""What belongs in a tree though git does not hold it there: submodules and LFS files."""

import asyncio
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.workspace import submodules
from bot.workspace.mirror import Mirror


@dataclass(frozen=True)
class Submodule:
    path: str
    id: str
    """The commit."""
    mirror: Mirror

    @property
    def stamp(self) -> str:
        return self.id


@dataclass(frozen=True)
class LargeFile:
    path: str
    id: str
    content: Path
    owner: str
    """The submodule that it is in, with a closing slash, or nothing."""
    mode: str

    @property
    def stamp(self) -> str:
        """For a new mode too, git writes the pointer over the content."""
        return f"{self.id} {self.mode}"


Attachment = Submodule | LargeFile


def outdated(held: Mapping[str, str], wanted: Sequence[Attachment]) -> set[str]:
    """Of the paths and stamps that a snapshot holds, those that have to go, with all below them."""
    stamps = {each.path: each.stamp for each in wanted}
    changed = {path for path in held if held[path] != stamps.get(path)}
    folders = tuple(f"{path}/" for path in changed)
    return changed | {path for path in held if path.startswith(folders)}


async def bundle(attachments: Sequence[Attachment], folder: Path) -> Path:
    """Write one archive with a file for each id: a submodule's pack, or a large file's content."""
    members = {
        each.id: each.content
        if isinstance(each, LargeFile)
        else await submodules.pack(each.mirror, each.id, folder)
        for each in attachments
    }

    def write() -> Path:
        with tarfile.open(folder / "attachments.tar", "w") as archive:
            for name, path in members.items():
                archive.add(path, name)
        return folder / "attachments.tar"

    return await asyncio.to_thread(write)
