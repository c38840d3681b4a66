"""One request and its streamed reply."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

import anthropic
import pydantic_core
import structlog

from bot.agent import prices
from bot.agent.claude import failures
from bot.agent.claude.dialect import Dialect
from bot.agent.claude.draft import Draft
from bot.agent.claude.endpoint import Endpoint
from bot.agent.claude.failures import Patience
from bot.agent.model import Model, ModelError, Reply
from bot.events import Block
from sandbox.retry import RetryPolicy

_OLD_VERSION = "2023-06-01"
_BEFORE_4_7 = re.compile(r"claude-(3|[a-z]+-4(-[0-6])?$)")

log = structlog.get_logger()


class Claude:
    def __init__(
        self,
        endpoint: Endpoint,
        *,
        model: str,
        terms: prices.Terms | None = None,
        patience: Patience | None = None,
    ) -> None:
        # The name is published, and an ARN holds the number of the AWS account.
        self.name = model.rpartition("/")[2] if model.startswith("arn:") else model
        self.retry = RetryPolicy()
        self.fallback: Model | None = None
        self._model = model
        self._endpoint = endpoint
        self._terms = terms or prices.terms(model, regional=endpoint.regional)
        self._patience = patience or Patience()
        self._dialect = Dialect(
            effort=self._terms.takes_effort,
            cache="automatic" if endpoint.automatic_cache else "marked",
            old_version=bool(endpoint.old_version and _BEFORE_4_7.match(prices.plain_name(model))),
        )
        self._reports_cache = True

    async def reply(
        self, system: str, tools: Sequence[Block], messages: Sequence[Block], *, max_tokens: int
    ) -> Reply:
        limits = {"model": self._model, "max_tokens": min(max_tokens, self._terms.max_output)}
        attempt = 1
        dialect = usual = self._dialect
        while True:
            try:
                stream = await self._post(limits | dialect.body(system, tools, messages), dialect)
            except (anthropic.APIStatusError, anthropic.APIConnectionError) as error:
                if simpler := dialect.without(failures.complaint(error)):
                    log.warning("model_feature_dropped", cause=failures.quote(error))
                    dialect = simpler
                    continue
                await self._wait_after(error, attempt)
                attempt += 1
            else:
                # Only now, or one run's bad request could turn caching off for every other.
                if dialect != usual:
                    self._dialect = dialect
                async with stream:
                    return await self._read(stream)

    @property
    def dialect(self) -> Dialect:
        """The features in use, which are fewer once the endpoint has refused one."""
        return self._dialect

    def affordable_tokens(self, usd: float, prompt_tokens: int, *, warm: bool = True) -> int:
        cached = self._reports_cache and self._dialect.cache != "off"
        return self._terms.affordable_tokens(usd, prompt_tokens, cached=cached, warm=warm)

    async def close(self) -> None:
        await self._endpoint.client.close()

    async def _wait_after(self, error: anthropic.APIError, attempt: int) -> None:
        if attempt >= self._patience.attempts or not failures.may_pass(error):
            raise failures.explain(
                error, self._endpoint.advice, model=self.name, attempts=attempt
            ) from error
        seconds = failures.wait(error, attempt, self._patience)
        log.warning("model_retry", cause=failures.quote(error), wait=round(seconds, 1))
        await asyncio.sleep(seconds)

    async def _post(self, body: Block, dialect: Dialect) -> anthropic.AsyncStream[Any]:
        endpoint = self._endpoint
        headers = dict(endpoint.headers)
        # `messages.stream()` would copy the whole history in Python before encoding it.
        payload: dict[str, Any] = {"content": _encode(body, endpoint.max_body)}
        if endpoint.old_version:
            # These clients move the model into the path, and so cannot take bytes.
            version = {"anthropic_version": endpoint.old_version} if dialect.old_version else {}
            payload = {"body": body | version}
        elif dialect.old_version:
            headers["anthropic-version"] = _OLD_VERSION
        timeout = anthropic.Timeout(self._patience.silence, connect=10)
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
            # Its words may quote the operator's files or programs, so only the log has them.
            log.warning("model_sign_in_failed", cause=str(error))
            raise ModelError(
                f"Reprobot could not get credentials for {self.name} ({type(error).__name__}). "
                f"{endpoint.advice.credentials}"
            ) from None

    async def _read(self, stream: anthropic.AsyncStream[Any]) -> Reply:
        draft = Draft()
        fault = await self._fill(draft, stream)
        kind = stream.response.headers.get("content-type", "")
        if not draft.began and not re.search("event-?stream", kind):
            raise ModelError(
                "The model's address answered, but not with a stream of Messages API events. "
                f"Check {self._endpoint.advice.address}."
            )
        usage = draft.usage(sent=int(stream.response.request.headers["content-length"]))
        cost = self._terms.cost(usage)
        if draft.stop_reason is not None:
            self._reports_cache = draft.reports_cache
            try:
                return Reply(draft.content(), draft.stop_reason, usage, cost, draft.refusal)
            except ValueError:
                fault = "a tool call's arguments were not a JSON object"
        fault += failures.reference(stream.response.headers)
        log.warning("model_reply_broke", cause=fault)
        return Reply((), None, usage, cost, fault=fault)

    async def _fill(self, draft: Draft, stream: anthropic.AsyncStream[Any]) -> str:
        """Returns what to say if the draft turns out unfinished."""
        senseless = (ValueError, LookupError, TypeError, AttributeError)
        try:
            async for event in stream:
                draft.take(event)
        except anthropic.APIError as error:
            # Bedrock can answer 200 and only then refuse the prompt.
            if not draft.began and failures.is_too_long(error):
                advice = self._endpoint.advice
                raise failures.explain(error, advice, model=self.name, attempts=1) from error
            return failures.quote(error)
        except senseless + self._endpoint.framing_errors:
            return "the stream held an event that makes no sense"
        return "the stream ended early"


def _encode(body: Block, max_body: int) -> bytes:
    try:
        data = pydantic_core.to_json(body)
    except pydantic_core.PydanticSerializationError as error:
        raise ModelError(
            f"The conversation holds something that cannot be sent ({error}). "
            "This is a fault in Reprobot: please report it."
        ) from error
    if len(data) > max_body:
        raise failures.too_large(len(data), max_body)
    return data
