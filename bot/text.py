"""Turning bytes from people and programs into text of a known size."""

import codecs
import re

# The 32-bit marks come first, because one of them begins with a 16-bit one.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
COLOUR = re.compile(r"(\x1b\[[0-9;]{0,40}m)")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")


def decode(data: bytes) -> str:
    """A file that a person typed, whichever encoding and line ends their editor chose."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def printable(text: str) -> str:
    """Without terminal codes, and with a visible stand-in for each other control character."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", _TERMINAL_CODES.sub("", text))


def in_colour(text: str) -> str:
    """As `printable`, but with the codes that set a colour or a typeface."""
    parts = COLOUR.split(text)
    return "".join(part if index % 2 else printable(part) for index, part in enumerate(parts))


def clip(text: str, limit: int) -> str:
    """At most about `limit` characters: the head, a line about the gap, and the tail."""
    if len(text) <= limit:
        return text
    head = limit // 3
    tail = len(text) - (limit - head)
    return f"{text[:head]}\n[… {tail - head:,} characters cut …]\n{text[tail:]}"
