"""Classifying the errors of OpenAI and of compatible servers, and wording their messages."""

import re

import openai

from bot.agent.models import failures
from bot.agent.models.base import ModelError, ModelUnavailable
from bot.agent.models.failures import Advice

_TAKES_NO_TOOLS = re.compile(r"does not support tools|--enable-auto-tool-choice|requires --jinja")
_UNPARSED_CALL = re.compile(r"error parsing tool call|Failed to parse (input|tool call)")


def server_message(error: openai.APIError) -> str:
    match error.body:
        case {"message": str(said)} | {"detail": str(said)} | str(said):
            return said
    return str(error.message)


def quote(error: openai.APIError, key: str) -> str:
    """Return the server's message as one short line that can be published."""
    if isinstance(error, openai.APITimeoutError):
        return "the connection went silent"
    return failures.publishable(server_message(error), [key])


def is_too_long(error: openai.APIError) -> bool:
    return (
        _status(error) == 413
        or error.code == "context_length_exceeded"
        or (_status(error) != 429 and bool(failures.TOO_LONG.search(server_message(error))))
    )


def is_unparsed_call(error: openai.APIError) -> bool:
    """Return whether the model wrote a call that its server could not parse."""
    return bool(_UNPARSED_CALL.search(server_message(error)))


def is_transient(error: openai.APIError) -> bool:
    """Return whether a later retry could succeed. Local servers give some lasting faults a 500."""
    if is_unparsed_call(error) or _TAKES_NO_TOOLS.search(server_message(error)):
        return False
    return failures.is_transient_status(_meaning(error))


def explain(
    error: openai.APIError, advice: Advice, *, key: str, model: str, silence: float
) -> ModelError | ModelUnavailable:
    """Return the error to raise for a request that got no reply."""
    if isinstance(error, openai.APIConnectionError):
        return failures.no_answer(error, quote(error, key), advice, model=model, silence=silence)
    next_step = advice.for_status(_meaning(error))
    if _TAKES_NO_TOOLS.search(server_message(error)):
        next_step = "Reprobot needs tool calls: docs/models.md says how to turn them on."
    return failures.error_answer(
        _status(error),
        error.response.headers if isinstance(error, openai.APIStatusError) else {},
        quote(error, key),
        next_step,
        model=model,
        is_too_long=is_too_long(error),
        is_transient=is_transient(error),
    )


def _status(error: openai.APIError) -> int:
    """Return the HTTP status. For an error inside a stream, it is the `code`, or else 500."""
    if isinstance(error, openai.APIStatusError):
        return int(error.status_code)
    return int(error.code) if error.code and error.code.isdecimal() else 500


def _meaning(error: openai.APIError) -> int:
    """Return the status that says what went wrong. OpenAI's for an empty balance is 429."""
    if is_too_long(error):
        return 413
    return 402 if "insufficient_quota" in (error.code, error.type) else _status(error)
