"""Classifying API errors as transient or permanent, and wording their messages."""

import re
from collections.abc import Mapping

import anthropic

from bot.agent.models.base import ContextFull, ModelError, ModelUnavailable
from bot.agent.models.claude.endpoint import Advice
from bot.text import printable

_TRANSIENT = (408, 409, 424, 429)
_PERMANENT_EVENTS = (
    *("invalid_request_error", "authentication_error", "billing_error", "permission_error"),
    *("not_found_error", "request_too_large", "validationException"),
)
"""The types of a stream's `error` event that waiting does not fix. The last is Bedrock's."""
_LONGEST_ASKED_WAIT = 60
_TOO_LONG = re.compile(r"(?i)(prompt|input) is too long|maximum context length|context size")
_CREDENTIALS = ("authorization", "x-api-key", "api-key", "x-amz-security-token")


def is_transient(error: anthropic.APIError) -> bool:
    """Return whether a later retry could succeed."""
    if not isinstance(error, anthropic.APIStatusError):
        return True
    if _is_out_of_money(error) or error.response.headers.get("x-should-retry") == "false":
        return False
    if error.status_code == 200:
        return error.type not in _PERMANENT_EVENTS
    return error.status_code in _TRANSIENT or error.status_code >= 500


def asked_wait(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that the server asked us to wait, up to a minute."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        asked = headers.get(name, "")
        if asked.replace(".", "", 1).isdecimal():
            return min(float(asked) * unit, _LONGEST_ASKED_WAIT)
    return None


def explain(
    error: anthropic.APIError, advice: Advice, *, model: str, silence: float
) -> ModelError | ModelUnavailable:
    """Return the error to raise for a request that got no reply."""
    # The SDK has one class for every timeout, and only this one says that a connection was made.
    if type(error.__cause__).__name__ == "ReadTimeout":
        return ModelUnavailable(
            f"The server took the request for {model}, but sent nothing for {silence:g} s. It is "
            "overloaded, or too slow for this model: try again, or use a faster server or model."
        )
    if not isinstance(error, anthropic.APIStatusError):
        return ModelUnavailable(
            f"Reprobot failed to reach the model: {quote(error)}. "
            f"Check the network, any proxy and {advice.address}, then try again."
        )
    message = (
        f"The API answered {error.status_code} for {model}: {quote(error)}"
        f"{reference(error.response.headers)}. {_next_step(error, advice)}"
    )
    if is_too_long(error):
        return ContextFull(message)
    if is_transient(error):
        return ModelUnavailable(message, asked_wait=asked_wait(error.response.headers))
    return ModelError(message)


def invalid_request_message(error: anthropic.APIError) -> str:
    """Return the server's message for an invalid request (400 or 422), or else ""."""
    invalid = isinstance(error, anthropic.APIStatusError) and error.status_code in (400, 422)
    return _server_message(error) if invalid else ""


def quote(error: anthropic.APIError) -> str:
    """Return the server's message as one short line, with credentials redacted for publishing."""
    if isinstance(error, anthropic.APITimeoutError):
        return "the connection went silent"
    said = printable(_server_message(error))
    # Taken from the request, since a cloud's short-lived token is in no setting.
    for name in _CREDENTIALS:
        if secret := error.request.headers.get(name, "").removeprefix("Bearer "):
            said = said.replace(secret, "[the API key]")
    said = re.sub(r"(arn:aws[\w-]*:[\w-]*:[\w-]*:)\d{12}", r"\1[account]", said)
    return " ".join(said.split())[:400].rstrip(".")


def reference(headers: Mapping[str, str]) -> str:
    request_id = headers.get("request-id") or headers.get("x-amzn-requestid")
    return f" (request {request_id})" if request_id else ""


def is_too_long(error: anthropic.APIError) -> bool:
    return isinstance(error, anthropic.APIStatusError) and (
        error.status_code == 413
        or (error.status_code in (200, 400) and bool(_TOO_LONG.search(_server_message(error))))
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
        return "Split the task, or set REPROBOT_MODEL to a model with a larger window."
    if _is_out_of_money(error):
        return f"Add credit or raise the spend limit in {advice.account}, then try again."
    if error.status_code in (400, 404) and re.search(
        r"workspace-id|^Workspace\b", _server_message(error)
    ):
        return (
            "Set ANTHROPIC_WORKSPACE_ID to the id of a workspace that this key may use (wrkspc_…, "
            "under Settings, Workspaces in the Claude Console), or use a key scoped to a workspace."
        )
    # Bedrock returns 400 for an unknown model.
    no_such_model = re.search("model identifier|inference profile", invalid_request_message(error))
    match 404 if no_such_model else error.status_code:
        case 401:
            return advice.credentials
        case 403:
            return advice.access
        case 404:
            return f"Check REPROBOT_MODEL, and {advice.address} if it is set."
        case 429:
            return "Try again later, with fewer runs at once or a higher rate limit."
        case status if status in _TRANSIENT or status >= 500:
            return "The trouble is on the API's side: try again later."
    return "If that names an account setting, change it; otherwise please report this to Reprobot."
