"""Conversion of a script step into a message, whole or as a stream of events."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pydantic_core import from_json

from standins.claude.errors import Json
from standins.claude.rules.prompt import CHARACTERS_PER_TOKEN, THINKING_TOKENS, Prompt, count
from standins.claude.rules.signatures import sign
from standins.claude.script import Call, Step

_CUT_OFF = ("max_tokens", "model_context_window_exceeded")
_THINKING_BY_TURN = ("thinking", "thinking", None, "thinking", "redacted_thinking")
"""The thinking block that opens a reply, by turn. A client must cope with or without one."""


@dataclass(frozen=True)
class Part:
    start: Json
    """The block as sent in `content_block_start`."""
    body: str = ""
    """The content sent in deltas: text, a signature, or the JSON of a call's arguments."""

    @property
    def is_thought(self) -> bool:
        return self.start["type"] in _THINKING_BY_TURN

    @property
    def tokens(self) -> int:
        return THINKING_TOKENS if self.is_thought else count(self.body)

    def cut(self, length: int) -> "Part":
        return self if self.is_thought else replace(self, body=self.body[:length])

    def block(self) -> Json:
        match self.start["type"]:
            case "text":
                return self.start | {"text": self.body}
            case "thinking":
                return self.start | {"signature": self.body}
            case "tool_use":
                return self.start | {"input": from_json(self.body or "{}", allow_partial=True)}
        return self.start

    def deltas(self) -> Iterator[Json]:
        size = max(16, len(self.body) // 200)
        slices = [self.body[at : at + size] for at in range(0, len(self.body), size)]
        match self.start["type"]:
            case "text":
                yield from ({"type": "text_delta", "text": text} for text in slices)
            case "thinking":
                yield {"type": "signature_delta", "signature": self.body}
            case "tool_use":
                yield from ({"type": "input_json_delta", "partial_json": s} for s in ["", *slices])


@dataclass(frozen=True)
class Reply:
    parts: list[Part]
    ending: Json
    usage: Json

    def content(self) -> list[Json]:
        return [part.block() for part in self.parts]

    def message(self, model: str) -> Json:
        return _envelope(model, self.usage) | self.ending | {"content": self.content()}

    def events(self) -> Iterator[Json]:
        """Yield the stream events that follow `message_start`."""
        for index, part in enumerate(self.parts):
            yield {"type": "content_block_start", "index": index, "content_block": part.start}
            if index == 0:
                yield {"type": "ping"}
            for delta in part.deltas():
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        counts = {name: value for name, value in self.usage.items() if name.endswith("_tokens")}
        yield {"type": "message_delta", "delta": self.ending, "usage": counts}
        yield {"type": "message_stop"}


def opening(model: str, usage: Json) -> Json:
    return {"type": "message_start", "message": _envelope(model, usage | {"output_tokens": 1})}


def with_counts(step: Step, usage: Json) -> Json:
    """Return the step's token counts if it has any, else `usage`, with the step's region."""
    region = {"inference_geo": step.region}
    if not step.usage:
        return usage | region
    written = step.usage["cache_creation_input_tokens"]
    split = {"ephemeral_5m_input_tokens": written, "ephemeral_1h_input_tokens": 0}
    return {**step.usage, "cache_creation": split} | region


def compose(step: Step, prompt: Prompt, usage: Json, *, thinks: bool) -> Reply:
    parts = [_part(part) for part in step.parts]
    calls = any(isinstance(part, Call) for part in step.parts)
    reason = step.stop_reason or ("tool_use" if calls else "end_turn")
    if parts and step.fault == "malformed_json":
        parts[-1] = replace(parts[-1], body="{oops" + parts[-1].body[1:])
    elif parts and (step.fault or reason in _CUT_OFF):
        parts[-1] = parts[-1].cut(max(1, len(parts[-1].body) - 3))
    if parts and thinks:
        parts = _thinking_parts(prompt) + parts
    output = sum(part.tokens for part in parts) + 1
    if output > (limit := prompt.request.max_tokens):
        parts, output, reason = _truncate(parts, limit - 1), limit, "max_tokens"
    details = {"type": "refusal", "category": step.category, "explanation": None}
    stops = prompt.request.stop_sequences
    ending = {
        "stop_reason": reason,
        "stop_sequence": stops[0] if stops and reason == "stop_sequence" else None,
        "stop_details": details if reason == "refusal" else None,
    }
    return Reply(parts, ending, with_counts(step, usage | {"output_tokens": output}))


def identifier(kind: str) -> str:
    return f"{kind}_01{secrets.token_hex(11)}"


def _envelope(model: str, usage: Json) -> Json:
    return {
        "id": identifier("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": usage | {"service_tier": "standard"},
    }


def _part(part: str | Call) -> Part:
    if isinstance(part, str):
        return Part({"type": "text", "text": ""}, part)
    start = {"type": "tool_use", "id": identifier("toolu"), "name": part.name, "input": {}}
    arguments = json.dumps(part.arguments, ensure_ascii=False) if part.arguments else ""
    return Part(start | {"caller": {"type": "direct"}}, arguments)


def _thinking_parts(prompt: Prompt) -> list[Part]:
    turn = sum(message.role == "assistant" for message in prompt.messages)
    signature = sign(prompt.prefixes[-1], "")
    match _THINKING_BY_TURN[turn % len(_THINKING_BY_TURN)]:
        case "thinking":
            return [Part({"type": "thinking", "thinking": "", "signature": ""}, signature)]
        case "redacted_thinking":
            return [Part({"type": "redacted_thinking", "data": signature})]
    return []


def _truncate(parts: list[Part], tokens: int) -> list[Part]:
    kept = []
    for part in parts:
        if tokens <= 0:
            break
        kept.append(part.cut(tokens * CHARACTERS_PER_TOKEN))
        tokens -= part.tokens
    return kept
