"""Putting the files that the host fetched into a sandbox, outside the repository."""

import hashlib
import re
from collections.abc import Iterable

from bot.domain import Attachment, Post
from sandbox.protocol import Sandbox

_LONGEST_NAME = 80


def path_of(attachment: Attachment, home: str) -> str:
    """Return the file's path in a sandbox. Its name is a user's text, so it is made plain."""
    folder = hashlib.sha256(attachment.url.encode(errors="replace")).hexdigest()[:12]
    name = re.sub(r"[^A-Za-z0-9._-]+", "_", attachment.name)[-_LONGEST_NAME:].lstrip(".-")
    return f"{home}/attachments/{folder}/{name or 'file'}"


def attachments_of(posts: Iterable[Post]) -> list[Attachment]:
    """Return the files of these posts, and of the posts that they link."""
    return [file for post in posts for each in post.with_linked for file in each.attachments]


class AttachmentWriter:
    """Writes each attachment to one sandbox, once."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._written: set[str] = set()

    async def write(self, attachments: Iterable[Attachment]) -> None:
        for attachment in attachments:
            if (path := path_of(attachment, self._sandbox.home)) not in self._written:
                await self._sandbox.write(path, attachment.data)
                self._written.add(path)
