"""The Claude client, which sends one request and reads its streamed reply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import anthropic
import structlog

from bot.agent.models import prices
from bot.agent.models.base import Model, ModelError, ModelUnavailable, Reply
from bot.agent.models.claude import failures
from bot.agent.models.claude.endpoint import Endpoint, endpoint_for
from bot.agent.models.claude.stream import StreamedReply
from bot.agent.models.failures import broken_reply, reference
from bot.agent.models.wire import (
    MALFORMED,
    SILENCE_SECONDS,
    TAKES_NO_IMAGES,
    encode,
    without_images,
)
from bot.domain.blocks import blocks_of
from bot.domain.events import Block
from bot.settings import Settings
from sandbox.retry import RetryPolicy

_OLD_VERSION = "2023-06-01"
_BEFORE_4_7 = re.compile(r"claude-(3|[a-z]+-4(-[0-6])?$)")

log = structlog.get_logger()
EFFORT = "high"
_MARKER = {"type": "ephemeral"}


@dataclass(frozen=True)
class Dialect:
    """The features that an endpoint supports, and so that its requests use."""

    effort: str | None
    cache: Literal["automatic", "marked", "off"]
    """Whether the API finds the end of the prompt itself, or the last block has to be marked."""
    old_version: bool = False
    thinking: bool = False
    """Whether to ask for thinking. The newer models think without being asked."""
    images: bool = True

    def body(self, system: str, tools: Sequence[Block], messages: Sequence[Block]) -> Block:
        messages = messages if self.images else without_images(messages)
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
        if self.images and TAKES_NO_IMAGES.search(complaint):
            return replace(self, images=False)
        return None

    def lacks(self, usual: Self) -> list[str]:
        """Return the names of the features that `usual` has and this does not."""
        caching = "prompt caching" if self.cache == "off" else "automatic caching"
        lost = {
            "the effort setting": usual.effort != self.effort,
            "thinking": usual.thinking != self.thinking,
            caching: usual.cache != self.cache,
            "the current API version": usual.old_version != self.old_version,
            "images": not self.images,
        }
        return [name for name, is_lost in lost.items() if is_lost]


def _marked(message: Block) -> Block:
    """Return a copy with a cache marker. One left in the history counts toward the limit of 4."""
    blocks = blocks_of(message)
    last = [block | {"cache_control": _MARKER} for block in blocks[-1:]]
    return message | {"content": [*blocks[:-1], *last]}


class Claude:
    def __init__(
        self,
        endpoint: Endpoint,
        *,
        model: str,
        spec: prices.ModelSpec | None = None,
        effort: str = EFFORT,
        retry: RetryPolicy | None = None,
        fallback: Model | None = None,
        silence: float = SILENCE_SECONDS,
    ) -> None:
        # The name is published, and an ARN holds the number of the AWS account.
        self.name = model.rpartition("/")[2] if model.startswith("arn:") else model
        self.retry = retry or RetryPolicy()
        self.fallback = fallback
        self._model = model
        self._endpoint = endpoint
        self.spec = spec or prices.spec_for(model, regional=endpoint.regional)
        self._silence = silence
        self.dialect = Dialect(
            effort=effort if self.spec.takes_effort else None,
            thinking=self.spec.thinks_if_asked,
            cache="automatic" if endpoint.automatic_cache else "marked",
            old_version=bool(endpoint.old_version and _BEFORE_4_7.match(prices.plain_name(model))),
        )
        """The features in use, which are fewer once the endpoint has refused one."""
        self._usual = self.dialect
        self._reports_cache = True
        self._is_us_only = False

    async def reply(
        self, system: str, tools: Sequence[Block], messages: Sequence[Block], *, max_tokens: int
    ) -> Reply:
        max_tokens = min(max_tokens, self.spec.max_output)
        limits = {"model": self._model, "max_tokens": max_tokens}
        dialect = usual = self.dialect
        while True:
            try:
                stream = await self._post(limits | dialect.body(system, tools, messages), dialect)
            except (anthropic.APIStatusError, anthropic.APIConnectionError) as error:
                if not (simpler := dialect.without(failures.invalid_request_message(error))):
                    raise self._explain(error) from error
                log.warning("model_feature_dropped", cause=failures.quote(error))
                dialect = simpler
            else:
                # Saved only on success, or one bad request could turn caching off for all runs.
                if dialect != usual:
                    self.dialect = dialect
                async with stream:
                    return await self._read(stream, max_tokens)

    def affordable_tokens(self, usd: float, prompt_tokens: int, *, warm: bool = True) -> int:
        cached = self._reports_cache and self.dialect.cache != "off"
        return self._rates().affordable_tokens(usd, prompt_tokens, cached=cached, warm=warm)

    def refused_features(self) -> list[str]:
        return self.dialect.lacks(self._usual)

    async def window(self) -> int | None:
        return None

    async def close(self) -> None:
        await self._endpoint.client.close()

    def _rates(self) -> prices.ModelSpec:
        """Return the rates in force. A workspace can be set to US-only inference, at a premium."""
        return self.spec.times(prices.US_ONLY_FACTOR) if self._is_us_only else self.spec

    def _explain(self, error: anthropic.APIError) -> ModelError | ModelUnavailable:
        advice = self._endpoint.advice
        return failures.explain(error, advice, model=self.name, silence=self._silence)

    async def _post(self, body: Block, dialect: Dialect) -> anthropic.AsyncStream[Any]:
        endpoint = self._endpoint
        headers = dict(endpoint.headers)
        # `messages.stream()` would copy the whole history in Python before encoding it.
        payload: dict[str, Any] = {"content": encode(body, endpoint.max_body)}
        if endpoint.old_version:
            # These clients move the model into the path, and so cannot take bytes.
            version = {"anthropic_version": endpoint.old_version} if dialect.old_version else {}
            payload = {"body": body | version}
        elif dialect.old_version:
            headers["anthropic-version"] = _OLD_VERSION
        timeout = anthropic.Timeout(self._silence, connect=10)
        try:
            return await endpoint.client.post(
                "/v1/messages",
                **payload,
                options={"headers": headers, "timeout": timeout},
                cast_to=object,
                stream=True,
                stream_cls=anthropic.AsyncStream[object],
            )
        except endpoint.sign_in_errors as error:
            # The message may quote the operator's files or programs, so it is only logged.
            log.warning("model_sign_in_failed", cause=str(error))
            kind = ModelUnavailable if endpoint.is_sign_in_transient(error) else ModelError
            raise kind(
                f"Reprobot could not get credentials for {self.name} ({type(error).__name__}). "
                f"{endpoint.advice.credentials}"
            ) from None

    async def _read(self, stream: anthropic.AsyncStream[Any], max_tokens: int) -> Reply:
        streamed = StreamedReply()
        fault, is_transient = await self._read_events(streamed, stream)
        kind = stream.response.headers.get("content-type", "")
        if not streamed.began and not re.search("event-?stream", kind):
            raise ModelError(
                "The model's address answered, but not with a stream of Messages API events. "
                f"Check {self._endpoint.advice.address}."
            )
        sent = int(stream.response.request.headers["content-length"])
        usage = streamed.usage(sent=sent, max_tokens=max_tokens)
        if streamed.region:
            self._is_us_only = streamed.region == "us" and not self._endpoint.regional
        cost = self._rates().cost(usage)
        if streamed.stop_reason is not None:
            self._reports_cache = streamed.reports_cache
            try:
                return Reply(
                    streamed.content(), streamed.stop_reason, usage, cost, streamed.refusal
                )
            except ValueError:
                fault, is_transient = "a tool call's arguments were not a JSON object", False
        fault += reference(stream.response.headers)
        return broken_reply(fault, usage, cost, model=self.name, is_transient=is_transient)

    async def _read_events(
        self, streamed: StreamedReply, stream: anthropic.AsyncStream[Any]
    ) -> tuple[str, bool]:
        """Read the events. Return why the reply may be incomplete, and if that is transient."""
        try:
            async for event in stream:
                streamed.take(event)
        except anthropic.APIError as error:
            # Bedrock can answer 200 and only then refuse the prompt. A slow server can send its
            # headers at once and then nothing.
            is_silent = isinstance(error, anthropic.APITimeoutError)
            if not streamed.began and (failures.is_too_long(error) or is_silent):
                raise self._explain(error) from error
            return failures.quote(error), failures.is_transient(error)
        except MALFORMED + self._endpoint.framing_errors:
            return "the stream held a malformed event", False
        return "the stream ended early", True


def connect(
    settings: Settings, setting: str, price_list: prices.PriceList, fallback: Model | None
) -> Claude:
    """Build the model that a setting names, with no request. Raises UsageError."""
    settings.require(*settings.model_needs)
    model, endpoint = getattr(settings, setting), endpoint_for(settings, setting)
    return Claude(
        endpoint,
        model=model,
        spec=price_list.spec_for(model, regional=endpoint.regional),
        effort=settings.effort,
        retry=settings.retry,
        fallback=fallback,
    )
