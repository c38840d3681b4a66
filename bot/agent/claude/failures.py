"""Which failed requests to repeat, how soon, and what to tell a person about the rest."""

import random
import re
from collections.abc import Mapping
from dataclasses import dataclass

import anthropic

from bot.agent.claude.endpoint import Advice
from bot.agent.model import ContextFull, ModelError
from bot.text import printable

_PASSING = (408, 409, 424, 429)
_TOO_LONG = re.compile(r"(?i)(prompt|input) is too long|maximum context length|context size")
_CREDENTIALS = ("authorization", "x-api-key", "api-key", "x-amz-security-token")


@dataclass(frozen=True)
class Patience:
    """How long to keep trying. Times are in seconds."""

    attempts: int = 7
    first_wait: float = 1
    longest_wait: float = 60
    silence: float = 300


def may_pass(error: anthropic.APIError) -> bool:
    """Whether waiting could help."""
    if not isinstance(error, anthropic.APIStatusError):
        return True
    if _is_out_of_money(error) or error.response.headers.get("x-should-retry") == "false":
        return False
    return error.status_code in _PASSING or error.status_code >= 500


def wait(error: anthropic.APIError, attempt: int, patience: Patience) -> float:
    headers = error.response.headers if isinstance(error, anthropic.APIStatusError) else None
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        asked = headers.get(name, "") if headers else ""
        if asked.replace(".", "", 1).isdecimal():
            return min(float(asked) * unit, patience.longest_wait)
    # Jitter, so that runs which were turned away together do not come back together.
    doubled = patience.first_wait * 2.0 ** (attempt - 1)
    return min(doubled, patience.longest_wait) * random.uniform(0.75, 1)


def explain(error: anthropic.APIError, advice: Advice, *, model: str, attempts: int) -> ModelError:
    tries = f" {attempts} times in a row" if attempts > 1 else ""
    if not isinstance(error, anthropic.APIStatusError):
        return ModelError(
            f"Reprobot failed to reach the model{tries}: {quote(error)}. "
            f"Check the network, any proxy and {advice.address}, then try again."
        )
    kind = ContextFull if is_too_long(error) else ModelError
    return kind(
        f"The API answered {error.status_code} for {model}{tries}: {quote(error)}"
        f"{reference(error.response.headers)}. {_next_step(error, advice)}"
    )


def too_large(size: int, limit: int) -> ContextFull:
    return ContextFull(
        f"The conversation takes {size / 1e6:.1f} MB, and the model's endpoint accepts "
        f"{limit / 1e6:.0f} MB. Split the task, or use fewer images."
    )


def complaint(error: anthropic.APIError) -> str:
    """What the server found wrong with the request itself; empty for any other failure."""
    invalid = isinstance(error, anthropic.APIStatusError) and error.status_code in (400, 422)
    return _said(error) if invalid else ""


def quote(error: anthropic.APIError) -> str:
    """The other side's words, which may end up in public: one short line with no credential."""
    if isinstance(error, anthropic.APITimeoutError):
        return "the connection went silent"
    said = printable(_said(error))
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
        or (error.status_code in (200, 400) and bool(_TOO_LONG.search(_said(error))))
    )


def _said(error: anthropic.APIError) -> str:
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
    # A limit that the customer set and an empty balance are plain 400s, told only by their words.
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
    # Bedrock says 400 of a model that it lacks.
    no_such_model = re.search("model identifier|inference profile", complaint(error))
    match 404 if no_such_model else error.status_code:
        case 401:
            return advice.credentials
        case 403:
            return advice.access
        case 404:
            return f"Check REPROBOT_MODEL, and {advice.address} if it is set."
        case 429:
            return "Try again later, with fewer runs at once or a higher rate limit."
        case status if status in _PASSING or status >= 500:
            return "The trouble is on the API's side: try again later."
    return "If that names an account setting, change it; otherwise please report this to Reprobot."
