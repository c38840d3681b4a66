"""One request and its streamed reply."""

import asyncio
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import anthropic
import pydantic_core
import structlog

from bot.agent import prices
from bot.agent.claude import failures
from bot.agent.claude.draft import Draft
from bot.agent.claude.failures import Patience
from bot.agent.model import ModelError, Reply
from bot.errors import UsageError
from bot.events import Block

API_URL = "https://api.anthropic.com"
EFFORT = "high"
_CACHE_MARKER = {"type": "ephemeral"}

log = structlog.get_logger()


class Claude:
    def __init__(
        self,
        api_key: str,
        *,
        model: str,
        base_url: str | None = None,
        patience: Patience | None = None,
    ) -> None:
        self.name = model
        self._terms = prices.terms(model)
        self._patience = patience or Patience()
        self._key = _checked_key(api_key)
        self._client = anthropic.AsyncAnthropic(
            api_key=self._key,
            base_url=_checked_url(base_url or API_URL),
            timeout=anthropic.Timeout(self._patience.silence, connect=10),
            # The SDK would retry a spend limit, and sleep for as long as it is told to.
            max_retries=0,
            open_telemetry=False,
        )

    async def reply(
        self, system: str, tools: Sequence[Block], messages: Sequence[Block], *, max_tokens: int
    ) -> Reply:
        body = self._encode(system, tools, messages, max_tokens)
        async with await self._open(body) as stream:
            return await self._read(stream)

    def affordable_tokens(self, usd: float, prompt_tokens: int) -> int:
        return self._terms.affordable_tokens(usd, prompt_tokens)

    async def close(self) -> None:
        await self._client.close()

    def _encode(
        self, system: str, tools: Sequence[Block], messages: Sequence[Block], max_tokens: int
    ) -> bytes:
        """`messages.stream()` would copy the whole history in Python before encoding it."""
        body: dict[str, Any] = {
            "model": self.name,
            "max_tokens": min(max_tokens, self._terms.max_output),
            "stream": True,
            "cache_control": _CACHE_MARKER,
            "messages": list(messages),
        }
        if system.strip():
            body["system"] = [{"type": "text", "text": system, "cache_control": _CACHE_MARKER}]
        if tools:
            body["tools"] = list(tools)
        if self._terms.takes_effort:
            body["output_config"] = {"effort": EFFORT}
        try:
            return pydantic_core.to_json(body)
        except pydantic_core.PydanticSerializationError as error:
            raise ModelError(
                f"The conversation holds something that cannot be sent ({error}). "
                "This is a fault in Reprobot: please report it."
            ) from error

    async def _open(self, body: bytes) -> anthropic.AsyncStream[Any]:
        attempt = 1
        while True:
            try:
                return await self._post(body)
            except (anthropic.APIStatusError, anthropic.APIConnectionError) as error:
                if attempt >= self._patience.attempts or not failures.may_pass(error):
                    raise failures.explain(
                        error, model=self.name, attempts=attempt, key=self._key
                    ) from error
                seconds = failures.wait(error, attempt, self._patience)
                log.warning(
                    "model_retry", cause=failures.quote(error, self._key), wait=round(seconds, 1)
                )
            await asyncio.sleep(seconds)
            attempt += 1

    async def _post(self, body: bytes) -> anthropic.AsyncStream[Any]:
        # Stated here as well, or ANTHROPIC_CUSTOM_HEADERS could put another key in its place.
        credentials: dict[str, str | anthropic.Omit] = {
            "Authorization": f"Bearer {self._key}",
            "X-Api-Key": anthropic.omit,
        }
        return await self._client.post(
            "/v1/messages",
            content=body,
            options={"headers": credentials},
            cast_to=object,
            stream=True,
            stream_cls=anthropic.AsyncStream[object],
        )

    async def _read(self, stream: anthropic.AsyncStream[Any]) -> Reply:
        draft = Draft()
        fault = "the stream ended early"
        try:
            async for event in stream:
                draft.take(event)
        except anthropic.APIError as error:
            fault = failures.quote(error, self._key)
        except (ValueError, LookupError, TypeError, AttributeError):
            fault = "the stream held an event that makes no sense"
        if not draft.began and "event-stream" not in stream.response.headers.get(
            "content-type", ""
        ):
            raise ModelError(
                "The model's address answered, but not with a stream of Messages API events. "
                "Check ANTHROPIC_BASE_URL."
            )
        usage = draft.usage()
        cost = self._terms.cost(usage)
        if draft.stop_reason is not None:
            try:
                return Reply(draft.content(), draft.stop_reason, usage, cost, draft.refusal)
            except ValueError:
                fault = "a tool call's arguments were not a JSON object"
        fault += failures.reference(stream.response.headers.get("request-id"))
        log.warning("model_reply_broke", cause=fault)
        return Reply((), None, usage, cost, fault=fault)


def _checked_key(api_key: str) -> str:
    key = api_key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise UsageError(
            "ANTHROPIC_API_KEY is empty or holds a character that no key has. "
            "Copy a key from the Claude Console."
        )
    return key


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise UsageError(f"ANTHROPIC_BASE_URL is not a URL such as {API_URL}. Correct or unset it.")
