"""The form of request that one server takes, learnt from its complaints."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from bot.agent.models.openai.messages import chat_messages, chat_tools
from bot.agent.models.wire import TAKES_NO_IMAGES, without_images
from bot.domain.events import Block

_LONGEST_REPLY = re.compile(r"(?:supports at most |context length is |max_model_len=\D*)(\d+)")


@dataclass(frozen=True)
class Dialect:
    effort: str | None
    limit_name: str = "max_tokens"
    """The older name comes first: OpenAI refuses it aloud, but Ollama ignores the newer one."""
    longest_reply: int | None = None
    """The server's own bound on a reply. A limit that is no lower is left out, as it is refused."""
    usage: bool = True
    reasoning: bool = True
    images: bool = True

    def body(
        self, system: str, tools: Sequence[Block], messages: Sequence[Block], limit: int | None
    ) -> Block:
        shown = messages if self.images else without_images(messages)
        body: Block = {
            "stream": True,
            "messages": chat_messages(system, shown, reasoning=self.reasoning),
        }
        if tools:
            body["tools"] = chat_tools(tools)
        if limit and (self.longest_reply is None or limit < self.longest_reply):
            body[self.limit_name] = limit
        if self.usage:
            body["stream_options"] = {"include_usage": True}
        if self.effort:
            body["reasoning_effort"] = self.effort
        return body

    def adapted(self, complaint: str) -> Self:
        """Return a copy that avoids what the server complained of; an equal one if none can."""
        if bound := _LONGEST_REPLY.search(complaint):
            return replace(self, longest_reply=int(bound[1]))
        if "Use 'max_completion_tokens'" in complaint:
            return replace(self, limit_name="max_completion_tokens")
        if "reasoning_effort" in complaint:
            # OpenAI's newer models take tools on this API only when told not to reason.
            return replace(self, effort="none" if "effort to 'none'" in complaint else None)
        if "does not support thinking" in complaint:
            return replace(self, effort=None)
        if "stream_options" in complaint:
            return replace(self, usage=False)
        if re.search(r"messages.*\breasoning(_content)?\b", complaint):
            return replace(self, reasoning=False)
        if TAKES_NO_IMAGES.search(complaint):
            return replace(self, images=False)
        return self

    def lacks(self, usual: Self) -> list[str]:
        """Return the names of the features that `usual` has and this does not."""
        lost = {
            "reasoning with tools" if self.effort == "none" else "the effort setting": (
                self.effort != usual.effort
            ),
            "counts of tokens": not self.usage,
            "its own earlier reasoning": not self.reasoning,
            "images": not self.images,
        }
        return [name for name, is_lost in lost.items() if is_lost]
