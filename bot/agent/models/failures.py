"""What a failed request means for any API: whether to retry it, and what to tell the operator."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import structlog

from bot.agent.models.base import INVALID, ContextFull, ModelError, ModelUnavailable, Reply
from bot.domain.events import Usage
from bot.text import printable

TOO_LONG = re.compile(
    r"(?i)(prompt|input) is too long|maximum context length|context (size|window)"
    r"|exceed the configured limit|maximum model length|greater than max_model_len"
)
_TRANSIENT = (408, 409, 424, 429)
_LONGEST_ASKED_WAIT = 60

log = structlog.get_logger()


@dataclass(frozen=True)
class Advice:
    """The provider-specific phrases in error messages that tell an operator what to fix."""

    address: str
    credentials: str
    access: str
    account: str
    model: str = "REPROBOT_MODEL"
    """The setting that named the model."""

    def for_status(self, status: int) -> str:
        match status:
            case 401:
                return self.credentials
            case 402:
                return f"Add credit or raise the spend limit in {self.account}, then try again."
            case 403:
                return self.access
            case 404:
                return f"Check {self.model}, and {self.address} if it is set."
            case 413:
                return (
                    f"Split the task, set {self.model} to a model with a larger window, or lower "
                    "REPROBOT_CONTEXT_TOKENS to fit this one."
                )
            case 429:
                return "Try again later, with fewer runs at once or a higher rate limit."
        if is_transient_status(status):
            return "The trouble is on the API's side: try again later."
        return (
            "If that names an account setting, change it; otherwise please report this to Reprobot."
        )


def is_transient_status(status: int) -> bool:
    return status in _TRANSIENT or status >= 500


def asked_wait(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that the server asked us to wait, up to a minute."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        asked = headers.get(name, "")
        if asked.replace(".", "", 1).isdecimal():
            return min(float(asked) * unit, _LONGEST_ASKED_WAIT)
    return None


def reference(headers: Mapping[str, str]) -> str:
    """Return the request's id as a phrase to append, or "" if the server gave none."""
    ids = (headers.get(name) for name in ("request-id", "x-amzn-requestid", "x-request-id"))
    request_id = next(filter(None, ids), None)
    return f" (request {request_id})" if request_id else ""


def publishable(said: str, keys: Iterable[str]) -> str:
    """Return a server's message as one short line, without these keys or an AWS account number."""
    said = printable(said)
    for key in filter(None, keys):
        said = said.replace(key, "[the API key]")
    said = re.sub(r"(arn:aws[\w-]*:[\w-]*:[\w-]*:)\d{12}", r"\1[account]", said)
    return " ".join(said.split())[:400].rstrip(".")


def no_answer(
    error: Exception, said: str, advice: Advice, *, model: str, silence: float
) -> ModelUnavailable:
    """Return the error to raise for a request that got no HTTP response."""
    # The SDKs have one class for every timeout, and only this one says that a connection was made.
    if type(error.__cause__).__name__ == "ReadTimeout":
        return ModelUnavailable(
            f"The server took the request for {model}, but sent nothing for {silence:g} s. It is "
            "overloaded, or too slow for this model: try again, or use a faster server or model."
        )
    return ModelUnavailable(
        f"Reprobot failed to reach the model: {said}. "
        f"Check the network, any proxy and {advice.address}, then try again."
    )


def error_answer(
    status: int,
    headers: Mapping[str, str],
    said: str,
    next_step: str,
    *,
    model: str,
    is_too_long: bool,
    is_transient: bool,
) -> ModelError | ModelUnavailable:
    """Return the error to raise for a request that the server refused."""
    message = f"The API answered {status} for {model}: {said}{reference(headers)}. {next_step}"
    if is_too_long:
        return ContextFull(message)
    if is_transient:
        return ModelUnavailable(message, asked_wait=asked_wait(headers))
    return ModelError(message)


def broken_reply(fault: str, usage: Usage, cost: float, *, model: str, is_transient: bool) -> Reply:
    """Return the INVALID reply for a bad stream. Raises ModelUnavailable if waiting may help."""
    if is_transient:
        raise ModelUnavailable(
            f"The reply of {model} broke off: {fault}. Try again later. If every reply "
            "does, look for a proxy that cuts streams.",
            usage=usage,
            cost_usd=cost,
        )
    log.warning("model_reply_broke", cause=fault)
    return Reply((), INVALID, usage, cost, fault=fault)
