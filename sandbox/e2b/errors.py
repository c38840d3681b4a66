"""The SDK's errors as ours. They have no common base, and some are a plain Exception."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import e2b
import httpx
from e2b import exceptions

from sandbox.protocol import SandboxError, SandboxLost, SandboxUnavailable

GONE = (exceptions.SandboxNotRunningException, e2b.SandboxNotFoundException)
_BUSY = (e2b.RateLimitException, exceptions.ServiceBusyException)
_NO_CONNECTION = (httpx.TransportError, OSError)


@contextmanager
def translated(doing: str) -> Iterator[None]:
    """`doing` completes the sentence "E2B could not ..."."""
    try:
        yield
    except SandboxError:
        raise
    except Exception as error:
        kind, advice = _meaning(error)
        cause = (str(error) or type(error).__name__)[:500].rstrip(".")
        raise kind(f"E2B could not {doing}: {cause}. {advice}".strip()) from error


def is_passing(error: Exception) -> bool:
    """Whether the same request may well succeed a little later."""
    return isinstance(error, _BUSY + _NO_CONNECTION) or status(error) >= 500


def status(error: Exception) -> int:
    if isinstance(error, e2b.BuildException) and (said := re.match(r"(\d{3}): ", str(error))):
        return int(said[1])  # it is kept nowhere else
    return getattr(error, "status_code", None) or 0


def _meaning(error: Exception) -> tuple[type[SandboxError], str]:
    if isinstance(error, e2b.AuthenticationException) or status(error) == 403:
        return SandboxUnavailable, "Check E2B_API_KEY, and the team's state, in E2B's dashboard."
    if isinstance(error, (*GONE, e2b.TimeoutException)):
        return SandboxLost, ""
    if isinstance(error, _BUSY):
        return SandboxUnavailable, "E2B is busy, or the plan's sandboxes are all in use. Try later."
    if isinstance(error, _NO_CONNECTION):
        return SandboxUnavailable, "Check this machine's connection to E2B."
    if isinstance(error, e2b.NotEnoughSpaceException):
        return SandboxError, "The sandbox's disk is full."
    if isinstance(error, e2b.BuildException):
        refused = "Check the template's name, and your plan's limits in E2B's dashboard."
        return SandboxError, refused if status(error) == 400 else "Try again."
    if isinstance(error, e2b.TemplateException) or status(error) == 404:
        return SandboxUnavailable, "Check that the template exists and is up to date."
    return SandboxError, ""
