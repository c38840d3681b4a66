"""The protocol that a model implements, with its replies and errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from bot.domain.events import Block, Usage
from bot.errors import ReprobotError

if TYPE_CHECKING:
    from bot.agent.models.prices import ModelSpec
    from sandbox.retry import RetryPolicy  # its logger is slow to load

CHARACTERS_PER_TOKEN = 3
"""A low figure, so that an estimate of tokens is not too small."""
TOKENS_PER_IMAGE = 5_000
INVALID = "invalid_reply"
"""The stop reason for a malformed reply, which waiting would not fix."""


class ModelError(ReprobotError):
    """The model gave no reply, and asking again now would not help."""

    code = "model_error"


class ContextFull(ModelError):
    """The conversation no longer fits the model's window."""

    code = "context_full"


class ModelUnavailable(ReprobotError):
    """The request failed or its reply broke off, and the same request may succeed later.

    It is not a ModelError, so that nothing which handles those ends a run that can be resumed.
    """

    code = "model_error"
    is_transient = True

    def __init__(
        self,
        message: str,
        *,
        usage: Usage | None = None,
        cost_usd: float = 0,
        asked_wait: float | None = None,
    ) -> None:
        super().__init__(message)
        self.usage = usage or Usage()
        self.cost_usd = cost_usd
        self.asked_wait = asked_wait


@dataclass(frozen=True)
class Reply:
    content: tuple[Block, ...]
    """The blocks to send back verbatim, without blank text or an unfinished tool call."""
    stop_reason: str
    usage: Usage
    cost_usd: float
    refusal: str | None = None
    """The category of a refusal, "unspecified" if the API named none."""
    fault: str | None = None
    """Why the reply is INVALID, as a phrase for a person."""


class Model(Protocol):
    name: str
    retry: "RetryPolicy"
    """The policy for retrying while the model is unavailable."""
    fallback: "Model | None"
    """The model that takes over if this one refuses."""

    async def reply(
        self, system: str, tools: Sequence[Block], messages: Sequence[Block], *, max_tokens: int
    ) -> Reply:
        """Ask once for the conversation's next turn. Raises ModelError or ModelUnavailable."""

    def affordable_tokens(self, usd: float, prompt_tokens: int, *, warm: bool = True) -> int:
        """Return the longest reply that `usd` pays for after a prompt of that size; 0 if none.

        `warm` says whether the cache still holds the request before this one.
        """


class Client(Model, Protocol):
    """A model that is reached over an API, with what the doctor asks about its endpoint."""

    spec: "ModelSpec"

    def refused_features(self) -> list[str]:
        """Return the names of the features that the endpoint has refused so far."""

    async def window(self) -> int | None:
        """Return the context window in tokens, if the server tells it."""

    async def close(self) -> None:
        """Close the connections."""
