"""A command's output: its head and tail in memory, and as much as is allowed in a log."""

import os
from contextlib import suppress


class Output:
    def __init__(self, log: str, log_bytes: int, keep: int) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._head_bytes = keep // 2
        self._tail_bytes = keep - keep // 2
        self._total = 0
        self._log = -1
        self._room = 0
        # On a full disk, skip the log but run the command, which may be the one that frees space.
        with suppress(OSError):
            os.makedirs(os.path.dirname(log), exist_ok=True)
            self._log = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK, 0o644)
            self._room = log_bytes

    def add(self, chunk: bytes) -> None:
        self._total += len(chunk)
        if self._room:
            with suppress(OSError):
                self._room -= os.write(self._log, chunk[: self._room])
        missing = self._head_bytes - len(self._head)
        self._head += chunk[:missing]
        self._tail += chunk[missing:]
        del self._tail[: max(0, len(self._tail) - self._tail_bytes)]

    @property
    def omitted(self) -> int:
        return self._total - len(self._head) - len(self._tail)

    def kept(self) -> bytes:
        gap = b"\n[... %d bytes omitted ...]\n" % self.omitted if self.omitted else b""
        return bytes(self._head + gap + self._tail)
