"""Conversion of a script step into the chunks of a streamed chat completion."""

import json
import math
import secrets
from collections.abc import Iterator

from standins.claude.errors import Json
from standins.claude.script import Call, Step
from standins.openai.servers import Server

CHARACTERS_PER_TOKEN = 4
THOUGHT = "Let me think about it."
_TOKENS_PER_DELTA = 2
_FINISH_REASONS = {"max_tokens": "length", "refusal": "content_filter"}


def count(text: str) -> int:
    return math.ceil(len(text) / CHARACTERS_PER_TOKEN)


def chunks(step: Step, server: Server, *, prompt: int, cached: int, limit: int) -> list[Json]:
    """Return the reply's chunks, of which the last two are its finish and its usage."""
    deltas = list(_deltas(step, server))
    has_calls = any(isinstance(part, Call) for part in step.parts)
    usual = "tool_calls" if has_calls and server.numbers_calls else "stop"
    finish = _FINISH_REASONS.get(step.stop_reason or "", usual)
    output = len(deltas) * _TOKENS_PER_DELTA
    if output > limit:
        deltas, output, finish = deltas[: limit // _TOKENS_PER_DELTA], limit, "length"
    elif finish == "length":
        deltas.pop()
    details = {"cached_tokens": cached}
    if given := step.usage:
        details["cached_tokens"] = given["cache_read_input_tokens"]
        details["cache_write_tokens"] = given["cache_creation_input_tokens"]
        prompt, output = given["input_tokens"] + sum(details.values()), given["output_tokens"]
    usage = {
        "prompt_tokens": prompt,
        "completion_tokens": output,
        "total_tokens": prompt + output,
        "prompt_tokens_details": details if server.reports_cache else None,
    }
    envelope = {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "object": "chat.completion.chunk",
        "created": 1_800_000_000,
        "model": server.model,
    }
    opening = {"role": "assistant", "content": None}
    choices = [
        *({"index": 0, "delta": delta, "finish_reason": None} for delta in [opening, *deltas]),
        {"index": 0, "delta": {}, "finish_reason": finish},
    ]
    return [
        *(envelope | {"choices": [choice], "usage": None} for choice in choices),
        envelope | {"choices": [], "usage": usage},
    ]


def _deltas(step: Step, server: Server) -> Iterator[Json]:
    if server.reasoning_field:
        yield from ({server.reasoning_field: piece} for piece in _pieces(THOUGHT))
    text = "".join(part for part in step.parts if isinstance(part, str))
    yield from ({"content": piece} for piece in _pieces(text))
    for number, call in enumerate(part for part in step.parts if isinstance(part, Call)):
        arguments = json.dumps(call.arguments, ensure_ascii=False)
        if step.fault == "malformed_json":
            arguments = "{oops" + arguments[1:]
        first, *rest = ["", *_pieces(arguments)] if server.streams_arguments else [arguments]
        index = {"index": number if server.numbers_calls else 0}
        call_id = {"id": f"call_{secrets.token_hex(12)}"} if server.gives_call_ids else {}
        function = {"name": call.name, "arguments": first}
        yield {"tool_calls": [{**index, **call_id, "type": "function", "function": function}]}
        yield from ({"tool_calls": [{**index, "function": {"arguments": more}}]} for more in rest)


def _pieces(text: str) -> list[str]:
    size = _TOKENS_PER_DELTA * CHARACTERS_PER_TOKEN
    return [text[at : at + size] for at in range(0, len(text), size)]
