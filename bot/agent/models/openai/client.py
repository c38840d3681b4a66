"""The Chat Completions client, which sends one request and reads its streamed reply."""

import re
from collections.abc import Sequence
from typing import Any

import openai
import structlog

from bot.agent.models import prices
from bot.agent.models.base import Model, ModelError, ModelUnavailable, Reply
from bot.agent.models.failures import Advice, broken_reply, reference
from bot.agent.models.openai import failures
from bot.agent.models.openai.dialect import Dialect
from bot.agent.models.openai.stream import StreamedReply
from bot.agent.models.validation import checked_key, checked_url
from bot.agent.models.wire import MALFORMED, SILENCE_SECONDS, encode
from bot.domain.blocks import blocks_of, calls_in
from bot.domain.events import Block, Usage
from bot.errors import UsageError
from bot.settings import OPENAI_URL, Settings, reveal, variable
from sandbox.retry import RetryPolicy

_MAX_BODY = 50_000_000
_LISTING_SECONDS = 10

log = structlog.get_logger()


class ChatModel:
    def __init__(
        self,
        url: str,
        key: str,
        *,
        model: str,
        spec: prices.ModelSpec,
        setting: str = "REPROBOT_MODEL",
        effort: str | None = None,
        retry: RetryPolicy | None = None,
        fallback: Model | None = None,
        silence: float = SILENCE_SECONDS,
    ) -> None:
        # The name is published, and a local server's may be a path on the operator's machine.
        self.name = model.rstrip("/").rpartition("/")[2] if model.startswith("/") else model
        self.spec = spec
        self.retry = retry or RetryPolicy()
        self.fallback = fallback
        self._model = model
        self._key = key
        self._silence = silence
        self._advice = Advice(
            address="OPENAI_BASE_URL (which usually ends in /v1)",
            credentials="Set OPENAI_API_KEY to a key that this server accepts.",
            access="Check that this key may use this model.",
            account="your provider's billing settings",
            model=setting,
        )
        # The SDK insists on a key, and would retry an empty balance.
        self._client = openai.AsyncOpenAI(api_key=key or "none", base_url=url, max_retries=0)
        # Stated on each request, or OPENAI_CUSTOM_HEADERS could put another key in its place.
        self._headers: dict[str, Any] = {"Authorization": f"Bearer {key}" if key else openai.omit}
        self._dialect = self._usual = Dialect(effort=effort if spec.takes_effort else None)
        self._caches = False
        self._has_warned_of_truncation = False

    async def reply(
        self, system: str, tools: Sequence[Block], messages: Sequence[Block], *, max_tokens: int
    ) -> Reply:
        max_tokens = min(max_tokens, self.spec.max_output)
        attempt: tuple[Dialect, int | None] = (self._dialect, max_tokens)
        tried = set()
        while True:
            tried.add(attempt)
            dialect, limit = attempt
            body = {"model": self._model} | dialect.body(system, tools, messages, limit)
            sent = encode(body, _MAX_BODY)
            try:
                stream = await self._post(sent)
                break
            except openai.APIError as error:
                if failures.is_unparsed_call(error):
                    return self._broken(self._quote(error), StreamedReply(began=True), sent, 0)
                # vLLM refuses a limit that the window has no room for. With none it stops at the
                # window's end, which is sooner, so the budget still holds.
                limit = None if failures.is_too_long(error) else limit
                attempt = (dialect.adapted(failures.server_message(error)), limit)
                if attempt in tried:
                    raise self._explain(error) from error
                if attempt[0].lacks(dialect) != dialect.lacks(dialect):
                    log.warning("model_feature_dropped", cause=self._quote(error))
        # Saved only on success, or one bad request could turn a feature off for all runs.
        if len(tried) > 1:
            self._dialect = dialect
        async with stream:
            return await self._read(stream, sent, messages, max_tokens)

    def affordable_tokens(self, usd: float, prompt_tokens: int, *, warm: bool = True) -> int:
        return self.spec.affordable_tokens(usd, prompt_tokens, cached=self._caches, warm=warm)

    def refused_features(self) -> list[str]:
        return self._dialect.lacks(self._usual)

    async def window(self) -> int | None:
        """Return the context window that the list of models gives, as vLLM's and llama.cpp's do."""
        try:
            listing: Any = await self._client.get(
                "/models",
                cast_to=object,
                options={"headers": self._headers, "timeout": _LISTING_SECONDS},
            )
            # llama.cpp serves its one model under any name.
            named = [entry for entry in listing["data"] if entry["id"] == self._model]
            (entry,) = named or listing["data"]
            return int(entry.get("max_model_len") or entry["meta"]["n_ctx"])
        except (openai.APIError, *MALFORMED):
            return None

    async def close(self) -> None:
        await self._client.close()

    async def _post(self, body: bytes) -> openai.AsyncStream[Any]:
        # `chat.completions.create()` would copy the whole history in Python before encoding it.
        return await self._client.post(
            "/chat/completions",
            content=body,
            options={
                "headers": self._headers | {"Content-Type": "application/json"},
                "timeout": openai.Timeout(self._silence, connect=10),
            },
            cast_to=object,
            stream=True,
            stream_cls=openai.AsyncStream[object],
        )

    async def _read(
        self, stream: openai.AsyncStream[Any], sent: bytes, history: Sequence[Block], limit: int
    ) -> Reply:
        streamed, headers = StreamedReply(), stream.response.headers
        fault, is_transient = await self._read_chunks(streamed, stream)
        if not streamed.began and "event-stream" not in headers.get("content-type", ""):
            raise ModelError(
                "The model's address answered, but not with a stream of chat completion chunks. "
                f"Check {self._advice.address}."
            )
        if not (stop_reason := streamed.stop_reason):
            return self._broken(fault + reference(headers), streamed, sent, limit, is_transient)
        try:
            content = streamed.content(_call_ids(history))
        except ValueError:
            return self._broken(
                "a tool call's arguments were not a JSON object", streamed, sent, limit
            )
        usage = streamed.usage(sent=sent, max_tokens=limit)
        self._caches = bool(usage.cache_read or usage.cache_write)
        self._warn_of_truncation(sent, usage)
        if stop_reason == "max_tokens" and usage.output < limit and await self._is_full(usage):
            stop_reason = "model_context_window_exceeded"
        refusal = "unspecified" if stop_reason == "refusal" else None
        return Reply(content, stop_reason, usage, self.spec.cost(usage), refusal)

    async def _read_chunks(
        self, streamed: StreamedReply, stream: openai.AsyncStream[Any]
    ) -> tuple[str, bool]:
        """Read the chunks. Return why the reply may be incomplete, and if that is transient."""
        try:
            async for chunk in stream:
                streamed.take(chunk)
        except openai.APIError as error:
            is_silent = isinstance(error, openai.APITimeoutError)
            if failures.is_too_long(error) or (is_silent and not streamed.began):
                raise self._explain(error) from error
            return self._quote(error), failures.is_transient(error)
        except MALFORMED:
            return "the stream held a malformed chunk", False
        return "the stream ended early", True

    async def _is_full(self, usage: Usage) -> bool:
        window = await self.window()
        return window is not None and usage.total >= window

    def _warn_of_truncation(self, sent: bytes, usage: Usage) -> None:
        """Warn once if the server counted fewer tokens than it was sent words.

        Ollama drops the start of a conversation that is too long, and does not say so.
        """
        counted = usage.prompt
        if not self._has_warned_of_truncation and counted < len(re.findall(rb"\w \w", sent)):
            self._has_warned_of_truncation = True
            advice = (
                "The server seems to drop part of the prompt. Raise its context length "
                "(OLLAMA_CONTEXT_LENGTH), and set REPROBOT_CONTEXT_TOKENS no higher."
            )
            log.warning("model_prompt_truncated", model=self.name, tokens=counted, advice=advice)

    def _broken(
        self,
        fault: str,
        streamed: StreamedReply,
        sent: bytes,
        limit: int,
        is_transient: bool = False,
    ) -> Reply:
        usage = streamed.usage(sent=sent, max_tokens=limit)
        cost = self.spec.cost(usage)
        return broken_reply(fault, usage, cost, model=self.name, is_transient=is_transient)

    def _quote(self, error: openai.APIError) -> str:
        return failures.quote(error, self._key)

    def _explain(self, error: openai.APIError) -> ModelError | ModelUnavailable:
        return failures.explain(
            error, self._advice, key=self._key, model=self.name, silence=self._silence
        )


def connect(
    settings: Settings, setting: str, price_list: prices.PriceList, fallback: Model | None
) -> ChatModel:
    """Build the model that a setting names, with no request. Raises UsageError."""
    settings.require(*settings.model_needs)
    if setting not in settings.model_fields_set:
        raise UsageError(
            f"{variable(setting)} is not set, and the provider `openai` has no default. Give the "
            "model's name as the server lists it."
        )
    model, key = getattr(settings, setting), reveal(settings.openai_api_key)
    return ChatModel(
        checked_url(settings.openai_base_url, "OPENAI_BASE_URL", OPENAI_URL) or OPENAI_URL,
        key and checked_key(key, "OPENAI_API_KEY"),
        model=model,
        spec=price_list.spec_for(model),
        setting=variable(setting),
        effort=settings.effort,
        retry=settings.retry,
        fallback=fallback,
    )


def _call_ids(messages: Sequence[Block]) -> list[str]:
    return [call["id"] for message in messages for call in calls_in(blocks_of(message))]
