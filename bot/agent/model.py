"""What a conversation needs from a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from bot.errors import ReprobotError
from bot.events import Block, Usage
from sandbox.retry import RetryPolicy


class ModelError(ReprobotError):
    """The model gave no reply, and asking again now would not help."""

    code = "model_error"


class ContextFull(ModelError):
    """The conversation no longer fits the model's window."""

    code = "context_full"


@dataclass(frozen=True)
class Reply:
    content: tuple[Block, ...]
    """To be sent back as it is. Blank text and an unfinished tool call are left out."""
    stop_reason: str | None
    """None when the reply broke off: it has no content, but is paid for."""
    usage: Usage
    cost_usd: float
    refusal: str | None = None
    """The category of a refusal, "unspecified" if the API named none."""
    fault: str | None = None
    """Why the reply broke off, as a phrase for a person."""


class Model(Protocol):
    name: str
    retry: RetryPolicy
    """How long to go on asking while the model is unavailable."""
    fallback: "Model | None"
    """The model that takes over if this one refuses."""

    async def reply(
        self, system: str, tools: Sequence[Block], messages: Sequence[Block], *, max_tokens: int
    ) -> Reply:
        """The next turn of the conversation. Raises ModelError."""

    def affordable_tokens(self, usd: float, prompt_tokens: int, *, warm: bool = True) -> int:
        """Return the longest reply that `usd` pays for after a prompt of that size; 0 if none.

        `warm` says whether the cache still holds the request before this one.
        """
