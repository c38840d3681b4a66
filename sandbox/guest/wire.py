"""The message format: one line of JSON that gives the size of the bytes that follow it."""

import json
from typing import IO, Any

HEADER_BYTES = 4_000_000

Header = dict[str, Any]


def pack(header: Header, body: bytes = b"") -> bytes:
    return json.dumps({**header, "size": len(body)}).encode() + b"\n" + body


def unpack(stream: IO[bytes]) -> tuple[Header, bytes]:
    """Read one message's header and body. Raises ValueError if it is malformed or incomplete."""
    header = json.loads(stream.readline(HEADER_BYTES))
    if not isinstance(header, dict) or not isinstance(header.get("size"), int):
        raise ValueError("the message has no size")
    body = stream.read(header["size"])
    if len(body) != header["size"]:
        raise ValueError("the message was cut short")
    return header, body
