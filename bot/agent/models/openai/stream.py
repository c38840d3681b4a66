"""Putting a reply together from its chunks, as the journal's blocks.

The SDK's own accumulator needs an index and an id on every call, which not every server sends.
"""

import json
import math
import re
import secrets
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from bot.agent.models.base import CHARACTERS_PER_TOKEN, TOKENS_PER_IMAGE
from bot.agent.models.wire import parse_arguments
from bot.domain.blocks import text_block
from bot.domain.events import Block, Usage

_REASONING_FIELDS = ("reasoning_content", "reasoning")
_STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}
_COMPLETE = ("stop", "tool_calls")
_IMAGE_DATA = re.compile(rb";base64,[A-Za-z0-9+/=]+")


@dataclass
class _Call:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class StreamedReply:
    def __init__(self, *, began: bool = False) -> None:
        self.began = began
        self.finish_reason: str | None = None
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}
        self._counts: dict[str, int] = {}

    def take(self, chunk: Block) -> None:
        self.began = True
        usage = chunk.get("usage") or {}
        counts = usage | (usage.get("prompt_tokens_details") or {})
        self._counts |= {name: count for name, count in counts.items() if isinstance(count, int)}
        for choice in chunk.get("choices") or ():
            delta = choice.get("delta") or {}
            for name in ("content", "refusal", *_REASONING_FIELDS):
                if isinstance(piece := delta.get(name), str) and piece:
                    self._texts[name].append(piece)
            for call in delta.get("tool_calls") or ():
                self._take_call(call)
            self.finish_reason = choice.get("finish_reason") or self.finish_reason

    def _take_call(self, piece: Block) -> None:
        function, index = piece.get("function") or {}, piece.get("index")
        call_id, name = piece.get("id") or "", function.get("name") or ""
        call = self._call_at.get(index)
        # Some servers give every call the index 0, or none. Others repeat a call's id and name.
        if call is None or (name and call.name and (not call_id or call_id != call.id)):
            call = self._call_at[index] = _Call(call_id)
            self._calls.append(call)
        call.name = call.name or name
        arguments = function.get("arguments") or ""
        call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    @property
    def stop_reason(self) -> str | None:
        """The stop reason as the journal names it, or None if the reply did not finish."""
        if self.finish_reason and "refusal" in self._texts:
            return "refusal"
        if self.finish_reason in _COMPLETE:  # some servers say `stop` after calls
            return "tool_use" if self._calls else "end_turn"
        return self.finish_reason and _STOP_REASONS.get(self.finish_reason, self.finish_reason)

    def usage(self, *, sent: bytes, max_tokens: int) -> Usage:
        """Return the usage, estimating what the server left uncounted."""
        if not self.began:
            return Usage()
        read = self._counts.get("cached_tokens", 0)
        written = self._counts.get("cache_write_tokens", 0)
        prompt = self._counts.get("prompt_tokens") or _estimated_prompt(sent)
        output = self._counts.get("completion_tokens") or min(self._estimated_output(), max_tokens)
        # Unlike the journal's, this API's count of the prompt includes the cached tokens.
        uncached = max(prompt - read - written, 0)
        return Usage(input=uncached, output=output, cache_read=read, cache_write=written)

    def _estimated_output(self) -> int:
        streamed = [*self._texts.values(), *([call.name, *call.arguments] for call in self._calls)]
        characters = sum(len(piece) for pieces in streamed for piece in pieces)
        return math.ceil(characters / CHARACTERS_PER_TOKEN)

    def content(self, used_ids: Iterable[str]) -> tuple[Block, ...]:
        """Return the content blocks. Raises ValueError if a call to be run cannot be parsed."""
        # The reasoning goes back under the name that it came with. vLLM may send it under both.
        blocks: list[Block] = [
            {"type": "thinking", "thinking": "".join(self._texts[name]), "field": name}
            for name in _REASONING_FIELDS
            if name in self._texts
        ][:1]
        if (text := "".join(self._texts.get("content", ()))).strip():
            blocks.append(text_block(text))
        used = {"", *used_ids}
        for call in self._calls if self.stop_reason == "tool_use" else ():
            # Mistral's chat templates take only ids of nine letters and digits.
            call_id = secrets.token_hex(5)[:9] if call.id in used else call.id
            used.add(call_id)
            arguments = parse_arguments("".join(call.arguments).strip() or "{}")
            blocks.append(
                {"type": "tool_use", "id": call_id, "name": call.name, "input": arguments}
            )
        return tuple(blocks)


def _estimated_prompt(sent: bytes) -> int:
    text, images = _IMAGE_DATA.subn(b"", sent)
    return math.ceil(len(text) / CHARACTERS_PER_TOKEN) + images * TOKENS_PER_IMAGE
