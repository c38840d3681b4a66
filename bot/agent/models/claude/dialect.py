"""Building request bodies with only the features that an endpoint supports."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from bot.domain.events import Block

EFFORT = "high"
_MARKER = {"type": "ephemeral"}


@dataclass(frozen=True)
class Dialect:
    effort: str | None
    cache: Literal["automatic", "marked", "off"]
    """Whether the API finds the end of the prompt itself, or the last block has to be marked."""
    old_version: bool = False
    thinking: bool = False
    """Whether to ask for thinking. The newer models think without being asked."""

    def body(self, system: str, tools: Sequence[Block], messages: Sequence[Block]) -> Block:
        body: dict[str, Any] = {"stream": True, "messages": list(messages)}
        if self.cache == "automatic":
            body["cache_control"] = _MARKER
        elif self.cache == "marked" and messages:
            body["messages"][-1] = _marked(messages[-1])
        if system.strip():
            marker = {} if self.cache == "off" else {"cache_control": _MARKER}
            body["system"] = [{"type": "text", "text": system, **marker}]
        if tools:
            body["tools"] = list(tools)
        if self.effort:
            body["output_config"] = {"effort": self.effort}
        if self.thinking:
            body["thinking"] = {"type": "adaptive"}
        return body

    def without(self, complaint: str) -> Self | None:
        """Return a copy without the feature that the error names; None if it names none in use."""
        if self.effort and re.search(r"output_config|\beffort\b", complaint):
            return replace(self, effort=None)
        # One that begins "messages." is about a thinking block in the history.
        if self.thinking and re.search(r"^(?!messages\.).*\bthinking\b", complaint):
            return replace(self, thinking=False)
        if self.cache != "off" and re.search(r"cache_control|(?i:prompt caching)", complaint):
            return replace(self, cache="marked" if self.cache == "automatic" else "off")
        if not self.old_version and re.search(r"(?i)anthropic[-_]version|API version", complaint):
            return replace(self, old_version=True)
        return None


def _marked(message: Block) -> Block:
    """Return a copy with a cache marker. One left in the history counts toward the limit of 4."""
    content = message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    last = [block | {"cache_control": _MARKER} for block in blocks[-1:]]
    return message | {"content": [*blocks[:-1], *last]}
