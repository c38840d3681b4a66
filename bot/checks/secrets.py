"""Finding credentials in a change. A hit blocks the push, so only confident matches count."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bot.domain import Check
from bot.git import Mirror
from bot.git.edits import Edit
from bot.redaction import Redactor, likely_secrets
from bot.text import encoding_of

NAME = "secrets"


@dataclass(frozen=True)
class Hit:
    path: str
    line: int
    kind: str
    value: str = field(repr=False)


async def scan(mirror: Mirror, base: str, edits: Iterable[Edit], known: Redactor) -> list[Hit]:
    """Return the secrets that the edits add. One that is in any file of base does not count."""
    hits = await asyncio.to_thread(lambda: [hit for edit in edits for hit in _hits(edit, known)])
    old = {value for value in {hit.value for hit in hits} if await _contains(mirror, base, value)}
    return [hit for hit in hits if hit.value not in old]


def as_check(hits: Iterable[Hit]) -> Check:
    lines = {(hit.path, hit.line): hit.kind for hit in hits}
    return Check.of(NAME, ((*at, f"This looks like a secret ({k}).") for at, k in lines.items()))


def _hits(edit: Edit, known: Redactor) -> Iterator[Hit]:
    before, text = _text(edit.before or b""), _text(edit.after or b"")
    for kind, value in likely_secrets(text, known):
        if value not in before:
            start = text.find(value.partition("\n")[0])
            yield Hit(edit.path, text.count("\n", 0, start) + 1, kind, value)


def _text(data: bytes) -> str:
    return data.decode(encoding_of(data), errors="replace")


async def _contains(mirror: Mirror, rev: str, value: str) -> bool:
    """Check whether a revision contains the value, passed on stdin so that `ps` cannot see it."""
    search = ("grep", "--quiet", "--fixed-strings", "--all-match", "-f", "-", rev)
    return (await mirror.git.attempt(*search, stdin=value.encode())).status == 0
