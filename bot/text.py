"""Turning bytes from people and programs into text of a known size."""

import re
import sys
from collections.abc import Sequence

_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# With a second single-byte code page, short Western files are misread: `año` as Cyrillic.
_LEGACY = ("cp1252", "cp932")
_HEAD_BYTES = 8_000
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
COLOUR = re.compile(r"(\x1b\[[0-9;]{0,40}m)")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")


def decode(data: bytes) -> str:
    """Return a file's text, whichever encoding and line ends its editor chose."""
    text = data.decode(encoding_of(data), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(data: bytes) -> str:
    """Return the name of the likeliest codec. It is UTF-8 for data that is not text."""
    import chardet  # slow to load

    choices = ("ascii", "utf-8", "utf-8-sig", *_WIDE, *_LEGACY)
    found = chardet.detect(
        data, max_bytes=sys.maxsize, include_encodings=choices, compat_names=False
    )
    return found["encoding"] or "utf-8"


def binary_kind(data: bytes) -> str | None:
    """Return the media type of data that is not text, or None for text."""
    import chardet

    head = data[:_HEAD_BYTES]
    found = chardet.detect(head)
    # Other control characters do not make a file binary: a log may be full of colour codes.
    is_binary = b"\0" in head or found["mime_type"] != "application/octet-stream"
    return found["mime_type"] if is_binary and not found["encoding"] else None


def encoding_warnings(data: bytes, name: str) -> list[str]:
    """Return a warning if the file is in a legacy encoding, since which one is only a guess."""
    if data.isascii() or (encoding := encoding_of(data)) not in _LEGACY:
        return []
    return [
        f"{name} is not UTF-8, and was read as {encoding}, which may be wrong. Save it as UTF-8."
    ]


def printable(text: str) -> str:
    """Strip terminal codes, and replace control characters other than tabs and line ends."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", _TERMINAL_CODES.sub("", text))


def in_colour(text: str) -> str:
    """Clean text as `printable` does, but keep the codes that set a colour or a typeface."""
    parts = COLOUR.split(text)
    return "".join(part if index % 2 else printable(part) for index, part in enumerate(parts))


def clip(text: str, limit: int) -> str:
    """Truncate text to about `limit` characters, keeping its head and tail and marking the gap."""
    if len(text) <= limit:
        return text
    head = limit // 3
    tail = len(text) - (limit - head)
    return f"{text[:head]}\n[… {tail - head:,} characters cut …]\n{text[tail:]}"


def first_few(items: Sequence[str], most: int) -> list[str]:
    """Return the first `most` items, and then "and N more" if any are left."""
    return [*items[:most], *([f"and {len(items) - most:,} more"] if items[most:] else [])]


def listed(items: Sequence[str], most: int) -> str:
    """Return the first `most` items on one line, as in "a, b and 3 more"."""
    shown = first_few(items, most)
    return " ".join([", ".join(shown[:most]), *shown[most:]])
