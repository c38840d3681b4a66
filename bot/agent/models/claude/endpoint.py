"""API endpoints, and how each differs from Anthropic's own."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import anthropic

from bot.errors import UsageError

API_URL = "https://api.anthropic.com"

Client = anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex


@dataclass(frozen=True)
class Advice:
    """The provider-specific phrases in error messages that tell an operator what to fix."""

    address: str = "ANTHROPIC_BASE_URL"
    credentials: str = "Set ANTHROPIC_API_KEY to a valid key from the Claude Console."
    access: str = "Check in the Claude Console that this key may use this model."
    account: str = "the Claude Console"


@dataclass(frozen=True)
class Endpoint:
    client: Client
    advice: Advice = Advice()
    headers: Mapping[str, str | anthropic.Omit] = field(default_factory=dict, repr=False)
    max_body: int = 32 * 1024 * 1024
    automatic_cache: bool = True
    old_version: str | None = None
    """The endpoint's name for the 2023 API version, if it takes the version in the body."""
    regional: bool = False
    sign_in_errors: tuple[type[Exception], ...] = ()
    framing_errors: tuple[type[Exception], ...] = ()
    """A cloud library's stream errors. The SDK lets these and `sign_in_errors` through."""
    is_sign_in_transient: Callable[[Exception], bool] = lambda _: False


def direct(api_key: str, base_url: str | None = None, workspace: str | None = None) -> Endpoint:
    """Return the endpoint for Anthropic's API, or for a compatible server."""
    key = checked_key(api_key, "ANTHROPIC_API_KEY")
    url = checked_url(base_url, "ANTHROPIC_BASE_URL") or API_URL
    # The SDK would retry a spend limit, and sleep for as long as it is told to.
    client = anthropic.AsyncAnthropic(
        api_key=key, base_url=url, max_retries=0, open_telemetry=False
    )
    # Stated here as well, or ANTHROPIC_CUSTOM_HEADERS could put another key in its place.
    # The SDK sends only a bearer token, and many compatible servers read only the older header.
    older = anthropic.omit if url == API_URL else key
    headers = {"Authorization": f"Bearer {key}", "X-Api-Key": older}
    if workspace := (workspace or "").strip():
        if not re.fullmatch(r"wrkspc_[A-Za-z0-9]+", workspace):
            raise UsageError(
                "ANTHROPIC_WORKSPACE_ID is not a workspace's id, which begins with wrkspc_. "
                "Copy it from Settings, Workspaces in the Claude Console."
            )
        headers["anthropic-workspace-id"] = workspace
    return Endpoint(client, headers=headers)


def checked_key(secret: str, variable: str) -> str:
    key = secret.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise UsageError(
            f"{variable} is empty or holds a character that no key has. Copy it again."
        )
    return key


def checked_url(url: str | None, variable: str) -> str | None:
    if not url:
        return None
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise UsageError(f"{variable} is not a URL such as {API_URL}. Correct or unset it.")
