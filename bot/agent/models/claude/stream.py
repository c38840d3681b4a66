"""Putting a reply together from its events.

The SDK's own accumulator completes half a tool call into a plausible one, and parses a call's
arguments again at every delta, which is quadratic for a large file.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from bot.agent.models.base import CHARACTERS_PER_TOKEN
from bot.agent.models.wire import parse_arguments
from bot.domain.events import Block, Usage

_THINKING_TOKENS_PER_SECOND = 100
"""A high estimate of thinking speed. Hidden thinking is billed, but streams nothing to count."""


@dataclass
class StreamedReply:
    clock: Callable[[], float] = time.monotonic
    began: bool = False
    stop_reason: str | None = None
    refusal: str | None = None
    region: str | None = None
    """Where the inference ran, if the server says."""
    _blocks: dict[int, tuple[Block, dict[str, list[str]]]] = field(default_factory=dict)
    """Each block as it started, and the pieces of each field that has been streamed since."""
    _tokens: dict[str, int] = field(default_factory=dict)
    _thinking_since: float | None = None
    _thinking_seconds: float = 0

    def take(self, event: Block) -> None:
        self.began = True
        match event["type"]:
            case "message_start":
                self._count(event["message"])
            case "content_block_start":
                self._blocks[event["index"]] = (dict(event["content_block"]), {})
                if event["content_block"].get("type") == "thinking":
                    self._thinking_since = self.clock()
            case "content_block_stop":
                self._stop_thinking()
            case "content_block_delta":
                _, pieces = self._blocks[event["index"]]
                for name in ("text", "thinking", "signature", "partial_json"):
                    if isinstance(piece := event["delta"].get(name), str):
                        pieces.setdefault(name, []).append(piece)
            case "message_delta":
                self._count(event)
                self.stop_reason = event["delta"].get("stop_reason") or self.stop_reason
                if self.stop_reason == "refusal":
                    details = event["delta"].get("stop_details") or {}
                    self.refusal = details.get("category") or self.refusal or "unspecified"

    def _stop_thinking(self) -> None:
        if self._thinking_since is not None:
            self._thinking_seconds += self.clock() - self._thinking_since
            self._thinking_since = None

    def _count(self, holder: Block) -> None:
        counts = holder.get("usage") or {}
        self.region = counts.get("inference_geo") or self.region
        self._tokens |= {name: count for name, count in counts.items() if isinstance(count, int)}

    @property
    def reports_cache(self) -> bool:
        return any(name.startswith("cache_") for name in self._tokens)

    def usage(self, *, sent: int, max_tokens: int) -> Usage:
        """Return the usage, estimating what was left uncounted: the prompt from its bytes."""
        prompt = self._tokens.get("input_tokens", 0)
        output = self._tokens.get("output_tokens", 0)
        cached = any(count for name, count in self._tokens.items() if name.startswith("cache_"))
        prompt_was_counted = self.reports_cache and bool(prompt or cached)
        if self.began and not (prompt or cached):
            prompt = math.ceil(sent / CHARACTERS_PER_TOKEN)
        if self.stop_reason is None or not (output or prompt_was_counted):
            output = max(output, min(self._estimated_output(), max_tokens))
        return Usage(
            input=prompt,
            output=output,
            cache_read=self._tokens.get("cache_read_input_tokens", 0),
            cache_write=self._tokens.get("cache_creation_input_tokens", 0),
        )

    def _estimated_output(self) -> int:
        self._stop_thinking()
        streamed = [parts for _, pieces in self._blocks.values() for parts in pieces.values()]
        characters = sum(len(piece) for parts in streamed for piece in parts)
        hidden = self._thinking_seconds * _THINKING_TOKENS_PER_SECOND
        return math.ceil(characters / CHARACTERS_PER_TOKEN + hidden)

    def content(self) -> tuple[Block, ...]:
        """Return the content blocks. Raises ValueError if a call to be run cannot be parsed."""
        blocks = []
        for start, pieces in self._blocks.values():
            try:
                blocks.append(_assemble(start, pieces))
            except ValueError:
                if self.stop_reason == "tool_use":
                    raise
        # The API can produce blank text, but refuses it in a request.
        return tuple(b for b in blocks if b.get("type") != "text" or b.get("text", "").strip())


def _assemble(start: Block, pieces: dict[str, list[str]]) -> Block:
    fields = {name: start.get(name, "") + "".join(parts) for name, parts in pieces.items()}
    if arguments := fields.pop("partial_json", ""):
        fields["input"] = parse_arguments(arguments)
    return {name: value for name, value in (start | fields).items() if value is not None}
