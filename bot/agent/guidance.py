"""Maintainers' instructions, such as AGENTS.md, for a repository or one of its folders."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from bot.agent.conversation import Conversation
from bot.config import PATHS
from bot.domain.blocks import calls_in
from bot.domain.events import AssistantTurn, Block
from bot.git import Entry, Mirror
from bot.text import clip, decode, printable
from prompts import say

AT_THE_ROOT = (
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    *(
        f"{folder}CONTRIBUTING{suffix}"
        for folder in ("", ".github/", "docs/")
        for suffix in (".md", ".rst")
    ),
)
LONGEST = 20_000
_NESTED = re.compile(r"(?!\.claude/).+/(AGENTS|CLAUDE)\.md")
_MOST_NESTED = 200
_SYMLINK = "120000"


@dataclass(frozen=True)
class Guidance:
    """The texts of the repository-wide and per-folder instruction files, by path."""

    general: Mapping[str, str]
    nested: Mapping[str, str]

    @classmethod
    async def read(cls, mirror: Mirror, rev: str, instructions: str) -> Self:
        entries = await mirror.files(rev)
        spellings = {path.lower(): path for path in entries}
        general = filter(None, (spellings.get(name.lower()) for name in AT_THE_ROOT))
        nested = sorted(filter(_NESTED.fullmatch, entries), key=lambda p: (p.count("/"), p))
        own = {PATHS[0]: instructions} if instructions else {}
        return cls(
            await _read_distinct(mirror, rev, entries, general, lambda _: "") | own,
            await _read_distinct(mirror, rev, entries, nested[:_MOST_NESTED], posixpath.dirname),
        )

    def applying_to(self, paths: Iterable[str]) -> dict[str, str]:
        """Return the nested files that apply to any of these paths, outermost first."""
        inside = [f"{path}/" for path in paths]
        return {
            name: text
            for name, text in self.nested.items()
            if any(path.startswith(f"{posixpath.dirname(name)}/") for path in inside)
        }

    async def forward_nested(self, conversation: Conversation, root: str) -> None:
        """Send the model the nested files that apply to its last tool calls, once each."""
        replies = (
            t for t in reversed(conversation.turns) if isinstance(t, AssistantTurn) and t.content
        )
        if not self.nested or not (reply := next(replies, None)):
            return
        paths = (path for call in calls_in(reply.content) for path in _paths_in(call, root))
        for name, text in self.applying_to(paths).items():
            words = say("nested", path=name, folder=posixpath.dirname(name), text=text)
            await conversation.tell_once(f"guidance {name}", printable(conversation.redact(words)))


async def _read_distinct(
    mirror: Mirror,
    rev: str,
    entries: Mapping[str, Entry],
    paths: Iterable[str],
    scope: Callable[[str], str],
) -> dict[str, str]:
    """Read the files, skipping duplicates: CLAUDE.md often links to or copies AGENTS.md."""
    first: dict[tuple[str, str], str] = {}
    for path in paths:
        text = decode(await mirror.read(rev, path) or b"")
        if entries[path].mode == _SYMLINK:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
            text = decode(await mirror.read(rev, target) or b"") if target in entries else ""
        if text := clip(printable(text).strip(), LONGEST):
            first.setdefault((scope(path), text), path)
    return {path: text for (_, text), path in first.items()}


def _paths_in(call: Block, root: str) -> list[str]:
    """Return the paths that a tool call may refer to. Any word of a command may be one."""
    given = call["input"]
    words = [
        str(given.get("path", "")),
        *re.split(r"[\s'\";|&<>()=]+", str(given.get("command", ""))),
    ]
    return [posixpath.normpath(word).removeprefix(f"{root}/") for word in words if word]
