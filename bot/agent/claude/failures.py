"""Which failed requests to repeat, how soon, and what to tell a person about the rest."""

import random
from dataclasses import dataclass

import anthropic

from bot.agent.model import ContextFull, ModelError
from bot.text import printable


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
    return error.status_code in (408, 409, 429) or error.status_code >= 500


def wait(error: anthropic.APIError, attempt: int, patience: Patience) -> float:
    headers = error.response.headers if isinstance(error, anthropic.APIStatusError) else None
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        asked = headers.get(name, "") if headers else ""
        if asked.replace(".", "", 1).isdecimal():
            return min(float(asked) * unit, patience.longest_wait)
    # Jitter, so that runs which were turned away together do not come back together.
    doubled = patience.first_wait * 2.0 ** (attempt - 1)
    return min(doubled, patience.longest_wait) * random.uniform(0.75, 1)


def explain(error: anthropic.APIError, *, model: str, attempts: int, key: str) -> ModelError:
    tries = f" {attempts} times in a row" if attempts > 1 else ""
    if not isinstance(error, anthropic.APIStatusError):
        return ModelError(
            f"Reprobot failed to reach the model{tries}: {quote(error, key)}. "
            "Check the network, any proxy and ANTHROPIC_BASE_URL, then try again."
        )
    kind = ContextFull if _is_too_long(error) else ModelError
    return kind(
        f"The API answered {error.status_code} for {model}{tries}: {quote(error, key)}"
        f"{reference(error.request_id)}. {_next_step(error)}"
    )


def quote(error: anthropic.APIError, key: str) -> str:
    """The other side's words, which may end up in public: one short line without the key."""
    if isinstance(error, anthropic.APITimeoutError):
        return "the connection went silent"
    said = str(getattr(error, "api_message", None) or error.message)
    line = " ".join(printable(said).replace(key, "[the API key]").split())
    return line[:400].rstrip(".")


def reference(request_id: str | None) -> str:
    return f" (request {request_id})" if request_id else ""


def _is_too_long(error: anthropic.APIStatusError) -> bool:
    return error.status_code == 413 or (
        error.status_code == 400 and "prompt is too long" in error.message
    )


def _is_out_of_money(error: anthropic.APIStatusError) -> bool:
    # A limit that the customer set and an empty balance are plain 400s, told only by their words.
    phrases = ("usage limit", "spend limit", "credit balance")
    return (
        error.status_code == 402
        or (error.error_code or "").endswith("spend_limit_reached")
        or (error.status_code == 400 and any(phrase in error.message for phrase in phrases))
    )


def _next_step(error: anthropic.APIStatusError) -> str:
    if _is_too_long(error):
        return "Split the task, or set REPROBOT_MODEL to a model with a larger window."
    if _is_out_of_money(error):
        return "Add credit or raise the spend limit in the Claude Console, then try again."
    match error.status_code:
        case 401:
            return "Set ANTHROPIC_API_KEY to a valid key from the Claude Console."
        case 403:
            return "Check in the Claude Console that this key may use this model."
        case 404:
            return "Check REPROBOT_MODEL, and ANTHROPIC_BASE_URL if it is set."
        case 429:
            return "Try again later, with fewer runs at once or a higher rate limit."
        case status if status in (408, 409) or status >= 500:
            return "The trouble is on the API's side: try again later."
    return "If that names an account setting, change it; otherwise please report this to Reprobot."
