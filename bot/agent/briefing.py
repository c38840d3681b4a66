"""The first thing that the model is told: the repository, its guidance, and the task."""

import posixpath
from collections import Counter
from collections.abc import Collection

from bot.config import PATHS
from bot.text import clip, decode, printable
from bot.workspace import Mirror

GUIDANCE_FILES = (
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    *(
        f"{folder}CONTRIBUTING{suffix}"
        for folder in ("", ".github/", "docs/")
        for suffix in (".md", ".rst")
    ),
)
LONGEST_GUIDANCE = 20_000
LAYOUT_LINES = 150
_SYMLINK = "120000"


async def read_guidance(mirror: Mirror, rev: str, instructions: str) -> dict[str, str]:
    """By path. CLAUDE.md is often a link to AGENTS.md or a copy of it, and is then left out."""
    entries = await mirror.files(rev)
    spellings = {path.lower(): path for path in entries}
    guidance: dict[str, str] = {}
    for path in filter(None, (spellings.get(name.lower()) for name in GUIDANCE_FILES)):
        text = decode(await mirror.read(rev, path) or b"")
        if entries[path].mode == _SYMLINK:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
            text = decode(await mirror.read(rev, target) or b"") if target in entries else ""
        text = clip(printable(text).strip(), LONGEST_GUIDANCE)
        if text and text not in guidance.values():
            guidance[path] = text
    return guidance | ({PATHS[0]: instructions} if instructions else {})


def layout(paths: Collection[str]) -> str:
    """Every file of a small repository; of a larger one, folders down to the depth that fits."""
    lines = sorted(paths)
    for depth in (3, 2, 1):
        if len(lines) <= LAYOUT_LINES:
            break
        folders = Counter("/".join(path.split("/")[:-1][:depth]) for path in paths)
        lines = [f"{name}/ ({count} files)" for name, count in sorted(folders.items()) if name]
        lines += sorted(path for path in paths if "/" not in path)
    return printable("\n".join(lines[:LAYOUT_LINES]))
