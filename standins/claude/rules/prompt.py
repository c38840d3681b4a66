"""A request as the model reads it: a list of pieces, each with a token count and a fingerprint."""

import hashlib
from dataclasses import dataclass
from itertools import accumulate

from pydantic_core import to_json

from standins.claude.errors import ApiError, Json
from standins.claude.rules import images, shapes

CHARACTERS_PER_TOKEN = 4
THINKING_TOKENS = 16
"""The token cost of each thinking block, although its text is not shown."""

_ALLOWED = {
    "user": {"text", "image", "document", "tool_result"},
    "assistant": {"text", "thinking", "redacted_thinking", "tool_use"},
    "system": {"text"},
}


@dataclass(frozen=True, slots=True)
class Piece:
    """A tool, a system block or a message's block."""

    shape: shapes.Block | shapes.Tool
    digest: bytes
    tokens: int
    markers: tuple[str, ...]
    """The TTL of each cache marker on this piece or nested in it."""
    images: tuple[images.Size, ...]


@dataclass(frozen=True, slots=True)
class Message:
    sent: Json
    role: str
    pieces: tuple[Piece, ...]


class Prompt:
    def __init__(self, request: shapes.Request, messages: list[Message]) -> None:
        for index, block in enumerate(request.system):
            _check_text(block, "system", f"system.{index}")
        self.request = request
        self.messages = messages
        self.pieces = [_piece(tool, "tools") for tool in request.tools]
        self.pieces += [_piece(block, "preamble") for block in request.system]
        self.preamble = len(self.pieces)
        """The number of pieces (tools and system blocks) before the messages."""
        self.pieces += [each for message in messages for each in message.pieces]
        self.prefixes = list(accumulate((p.digest for p in self.pieces), _extend, initial=b""))
        """`prefixes[n]` is the fingerprint of the first n pieces, and `sizes[n]` their tokens."""
        self.sizes = list(accumulate((p.tokens for p in self.pieces), initial=0))
        self.images = [size for each in self.pieces for size in each.images]


class Reader:
    """A prompt parser that caches parsed messages, since every request repeats the history."""

    def __init__(self) -> None:
        self._seen: dict[bytes, Message] = {}

    def read(self, request: shapes.Request) -> Prompt:
        messages = []
        for index, sent in enumerate(request.messages):
            key = to_json(sent)
            if (message := self._seen.get(key)) is None:
                try:
                    message = self._seen[key] = read_message(sent)
                except ApiError as error:
                    raise error.under(f"messages.{index}") from None
            messages.append(message)
        return Prompt(request, messages)


def read_message(sent: Json) -> Message:
    message = shapes.parse(shapes.Message, sent)
    if not message.content:
        raise ApiError("content: all messages must have non-empty content")
    pieces = []
    for index, block in enumerate(message.content):
        _check_block(block, message.role, f"content.{index}")
        pieces.append(_piece(block, message.role, f"content.{index}"))
    return Message(sent, message.role, tuple(pieces))


def _piece(shape: shapes.Block | shapes.Tool, role: str, path: str = "") -> Piece:
    parts = [*shape.content, shape] if isinstance(shape, shapes.ToolResult) else [shape]
    marked = [part.cache_control for part in parts if isinstance(part, shapes.Markable)]
    sizes = tuple(images.measure(part, path) for part in parts if isinstance(part, shapes.Image))
    # Keys keep their order in a call's arguments and in a schema, as the model reads those as text.
    dump = shape.model_dump_json(exclude_defaults=True)
    return Piece(
        shape,
        digest=hashlib.sha256(f"{role} {dump}".encode()).digest(),
        tokens=sum(map(_tokens, parts)) + sum(map(images.tokens, sizes)),
        markers=tuple(marker.ttl for marker in marked if marker),
        images=sizes,
    )


def _extend(prefix: bytes, digest: bytes) -> bytes:
    return hashlib.sha256(prefix + digest).digest()


def count(text: str) -> int:
    """Estimate the number of tokens in the text."""
    return -(-len(text) // CHARACTERS_PER_TOKEN)


def _tokens(part: shapes.Block | shapes.Tool) -> int:
    match part:
        case shapes.Text():
            return count(part.text)
        case shapes.Thinking() | shapes.RedactedThinking():
            return THINKING_TOKENS
        case shapes.Image() | shapes.ToolResult():
            return 8  # the wrapper only; its content is counted separately
    return count(part.model_dump_json(exclude_defaults=True))


def _check_block(block: shapes.Block, role: str, path: str) -> None:
    if block.type not in _ALLOWED[role]:
        raise ApiError(f"{path}: `{block.type}` blocks are not permitted in `{role}` messages")
    if isinstance(block, shapes.Text):
        _check_text(block, role, path)
    if isinstance(block, shapes.ToolResult):
        _check_result(block, path)


def _check_text(block: shapes.Text, role: str, path: str) -> None:
    if not block.text.strip():
        raise ApiError(f"{path}: text content blocks must contain non-whitespace text")
    if block.citations and role != "assistant":
        raise ApiError(f"{path}.citations: only assistant text may have citations")


def _check_result(block: shapes.ToolResult, path: str) -> None:
    if block.status and "is_error" in block.model_fields_set:
        raise ApiError(f"{path}: `status` and `is_error` cannot be sent together")
    if (block.is_error or block.status == "failed") and not block.content:
        raise ApiError(f"{path}: content cannot be empty if `is_error` is true")
    for index, part in enumerate(block.content):
        if isinstance(part, shapes.Text):
            _check_text(part, "user", f"{path}.content.{index}")
