"""Thinking-block signatures, which cover the block's text and everything before it.

They use no secret, so a stored conversation can be continued against a new stand-in.
"""

import hashlib

from standins.claude.errors import ApiError
from standins.claude.rules.models import Model
from standins.claude.rules.prompt import Prompt
from standins.claude.rules.shapes import RedactedThinking, Thinking

_HALF_LENGTH = 32


def sign(prefix: bytes, thinking: str) -> str:
    return _signature(prefix.hex()[:_HALF_LENGTH], thinking)


def _signature(binding: str, thinking: str) -> str:
    return binding + hashlib.sha256(f"{binding}{thinking}".encode()).hexdigest()[:_HALF_LENGTH]


def check_signatures(prompt: Prompt, model: Model) -> None:
    before = prompt.preamble
    for index, message in enumerate(prompt.messages):
        for position, piece in enumerate(message.pieces):
            block = piece.shape
            if type(block) is Thinking or type(block) is RedactedThinking:
                prefix = prompt.prefixes[before + position] if model.binds_thinking else None
                if problem := _problem(block, prefix):
                    raise ApiError(f"messages.{index}.content.{position}: {problem}")
        before += len(message.pieces)


def _problem(block: Thinking | RedactedThinking, prefix: bytes | None) -> str | None:
    signature, text = (
        (block.signature, block.thinking) if block.type == "thinking" else (block.data, "")
    )
    binding = signature[:_HALF_LENGTH]
    if signature != _signature(binding, text):
        return f"Invalid `signature` in `{block.type}` block"
    if prefix is not None and binding != prefix.hex()[:_HALF_LENGTH]:
        return (
            f"This `{block.type}` block is bound to a different conversation: `system`, `tools` "
            "or an earlier message has changed since it was made"
        )
    return None
