"""Translation of the E2B SDK's errors, which have no common base; some are a plain Exception."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

import e2b
import httpx
from e2b import exceptions

from sandbox.protocol import ProviderDown, SandboxError, SandboxLost, SandboxUnavailable

GONE = (exceptions.SandboxNotRunningException, e2b.SandboxNotFoundException)
_BUSY = (e2b.RateLimitException, exceptions.ServiceBusyException)
_NO_CONNECTION = (httpx.TransportError, OSError)
_GARBLED = (json.JSONDecodeError, StopAsyncIteration)
"""The errors raised for a load balancer's page in place of JSON, and for an empty stream."""
_DROPPED = re.compile(r"(?i)(code\.)?(internal|unknown): |Command ended without an end event")
"""The SDK's messages for a command's HTTP 500 and a dropped stream, which have no error type."""
_RPC_LIBRARY = "connectrpc"


@contextmanager
def translated(doing: str, *, outage: type[SandboxError] = ProviderDown) -> Iterator[None]:
    """Re-raise the SDK's errors as SandboxErrors, and a transient one as `outage`.

    `doing` completes the sentence "E2B could not ...".
    """
    try:
        yield
    except SandboxError:
        raise
    except Exception as error:
        kind, advice = _classify(error)
        kind = outage if kind is ProviderDown else kind
        cause = (str(error) or type(error).__name__)[:500].rstrip(".")
        raise kind(f"E2B could not {doing}: {cause}. {advice}".strip()) from error


def is_transient(error: Exception) -> bool:
    """Return whether the same request may succeed on a retry."""
    if isinstance(error, e2b.SandboxNotFoundException | e2b.CommandExitException | SandboxError):
        return False
    return (
        isinstance(error, (*_BUSY, *_NO_CONNECTION, *_GARBLED, e2b.TimeoutException))
        or status(error) >= 500
        or type(error).__module__.startswith(_RPC_LIBRARY)  # raised unwrapped after a reset
        or bool(_DROPPED.match(str(error)))
    )


def status(error: Exception) -> int:
    """Return the HTTP status, or 0. For builds and files, the SDK keeps it only in the message."""
    said = re.match(r"(\d{3}): ", str(error))
    return getattr(error, "status_code", None) or (int(said[1]) if said else 0)


def _classify(error: Exception) -> tuple[type[SandboxError], str]:
    if isinstance(error, e2b.AuthenticationException) or status(error) == 403:
        return SandboxUnavailable, "Check E2B_API_KEY, and the team's state, in E2B's dashboard."
    if isinstance(error, (*GONE, exceptions.GuestUnresponsiveException)):
        return SandboxLost, ""
    if isinstance(error, _BUSY):
        return ProviderDown, "E2B is busy, or the plan's sandboxes are all in use. Try later."
    if isinstance(error, _NO_CONNECTION):
        return ProviderDown, "Check this machine's connection to E2B."
    if is_transient(error):
        return ProviderDown, "Try again later."
    if isinstance(error, e2b.NotEnoughSpaceException):
        return SandboxError, "The sandbox's disk is full."
    if isinstance(error, e2b.BuildException):
        refused = "Check the template's name, and your plan's limits in E2B's dashboard."
        return SandboxError, refused if status(error) == 400 else "Try again."
    if isinstance(error, e2b.TemplateException) or status(error) == 404:
        return SandboxUnavailable, "Check that the template exists and is up to date."
    return SandboxError, ""
