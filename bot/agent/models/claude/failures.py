"""Classifying the Messages API's errors as transient or permanent, and wording their messages."""

import re

import anthropic

from bot.agent.models import failures
from bot.agent.models.base import ModelError, ModelUnavailable
from bot.agent.models.failures import TOO_LONG, Advice
from bot.agent.models.wire import TAKES_NO_IMAGES

_PERMANENT_EVENTS = (
    *("invalid_request_error", "authentication_error", "billing_error", "permission_error"),
    *("not_found_error", "request_too_large", "validationException"),
)
"""The types of a stream's `error` event that waiting does not fix. The last is Bedrock's."""
_CREDENTIALS = ("authorization", "x-api-key", "api-key", "x-amz-security-token")


def is_transient(error: anthropic.APIError) -> bool:
    """Return whether a later retry could succeed."""
    if not isinstance(error, anthropic.APIStatusError):
        return True
    if _is_out_of_money(error) or error.response.headers.get("x-should-retry") == "false":
        return False
    if error.status_code == 200:
        return error.type not in _PERMANENT_EVENTS
    return failures.is_transient_status(error.status_code)


def explain(
    error: anthropic.APIError, advice: Advice, *, model: str, silence: float
) -> ModelError | ModelUnavailable:
    """Return the error to raise for a request that got no reply."""
    if not isinstance(error, anthropic.APIStatusError):
        return failures.no_answer(error, quote(error), advice, model=model, silence=silence)
    return failures.error_answer(
        error.status_code,
        error.response.headers,
        quote(error),
        _next_step(error, advice),
        model=model,
        is_too_long=is_too_long(error),
        is_transient=is_transient(error),
    )


def invalid_request_message(error: anthropic.APIError) -> str:
    """Return the server's message for an invalid request, or else "".

    That is a 400 or a 422, but llama.cpp refuses an image with a 500.
    """
    said = _server_message(error)
    invalid = isinstance(error, anthropic.APIStatusError) and error.status_code in (400, 422)
    return said if invalid or TAKES_NO_IMAGES.search(said) else ""


def quote(error: anthropic.APIError) -> str:
    """Return the server's message as one short line, with credentials redacted for publishing."""
    if isinstance(error, anthropic.APITimeoutError):
        return "the connection went silent"
    # Taken from the request, since a cloud's short-lived token is in no setting.
    keys = (error.request.headers.get(name, "").removeprefix("Bearer ") for name in _CREDENTIALS)
    return failures.publishable(_server_message(error), keys)


def is_too_long(error: anthropic.APIError) -> bool:
    return isinstance(error, anthropic.APIStatusError) and (
        error.status_code == 413
        or (error.status_code in (200, 400) and bool(TOO_LONG.search(_server_message(error))))
    )


def _server_message(error: anthropic.APIError) -> str:
    match error.body:
        # Anthropic's and Azure's form, then Google's, then Amazon's.
        case (
            {"error": {"message": str(said)}}
            | [{"error": {"message": str(said)}}, *_]
            | {"message": str(said)}
            | {"Message": str(said)}
        ):
            return said
    return error.message


def _is_out_of_money(error: anthropic.APIStatusError) -> bool:
    # A limit that the customer set and an empty balance are 400s, identified only by their text.
    phrases = ("usage limit", "spend limit", "credit balance")
    return (
        error.status_code == 402
        or (error.error_code or "").endswith("spend_limit_reached")
        or (error.status_code == 400 and any(phrase in error.message for phrase in phrases))
    )


def _next_step(error: anthropic.APIStatusError, advice: Advice) -> str:
    if is_too_long(error):
        return advice.for_status(413)
    if _is_out_of_money(error):
        return advice.for_status(402)
    if error.status_code in (400, 404) and re.search(
        r"workspace-id|^Workspace\b", _server_message(error)
    ):
        return (
            "Set ANTHROPIC_WORKSPACE_ID to the id of a workspace that this key may use (wrkspc_…, "
            "under Settings, Workspaces in the Claude Console), or use a key scoped to a workspace."
        )
    # Bedrock returns 400 for an unknown model.
    no_such_model = re.search("model identifier|inference profile", invalid_request_message(error))
    return advice.for_status(404 if no_such_model else error.status_code)
