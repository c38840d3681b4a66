"""App registration from a manifest: GitHub's rules, and the code that is exchanged for keys."""

import ipaddress
import json
import re
import secrets
import time
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from standins.github.refusal import Json, Refusal, found
from standins.github.state.app import EVENT_NEEDS, LEVELS, check_subscriptions

LONGEST_NAME = 34
FIELDS: dict[str, type] = {
    **dict.fromkeys(["name", "url", "description", "redirect_url", "setup_url"], str),
    **dict.fromkeys(["public", "setup_on_update", "request_oauth_on_install"], bool),
    **dict.fromkeys(["hook_attributes", "default_permissions"], dict),
    **dict.fromkeys(["callback_urls", "default_events"], list),
}
PERMISSIONS = {*EVENT_NEEDS.values(), "administration", "members", "workflows"}


@dataclass(frozen=True)
class PendingManifest:
    """A manifest that waits for a person to confirm it."""

    manifest: Json
    owner: str
    state: str | None


@dataclass
class Registry:
    taken: set[str] = field(default_factory=lambda: {"reprobot"})  # slugs
    code_lifetime: float = 3600  # seconds
    gives_secret: bool = True  # the conversion's `webhook_secret` may be null
    drafts: dict[str, PendingManifest] = field(default_factory=dict)
    _codes: dict[str, float] = field(default_factory=dict)

    def propose(self, text: str, owner: str, state: str | None) -> str:
        key = secrets.token_hex(8)
        self.drafts[key] = PendingManifest(_manifest(text), owner, state)
        return key

    def claim(self, name: str) -> str:
        """Validate and reserve an App name, and return its slug."""
        slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
        if not slug:
            raise Refusal(422, "Name can't be blank")
        if len(name) > LONGEST_NAME:
            raise Refusal(422, f"Name cannot be longer than {LONGEST_NAME} characters")
        if slug in self.taken:
            raise Refusal(422, "Name is already taken")
        self.taken.add(slug)
        return slug

    def issue_code(self) -> str:
        """Return a new code. There is one App at a time, so any earlier code stops working."""
        code = secrets.token_hex(20)
        self._codes = {code: time.monotonic() + self.code_lifetime}
        return code

    def redeem(self, code: str) -> None:
        if time.monotonic() >= found(self._codes.pop(code, None)):
            raise Refusal(404, "Not Found")


def _manifest(text: str) -> Json:
    try:
        manifest: Json = json.loads(text)
        _check_fields(manifest)
        permissions = {"metadata": "read", **manifest.get("default_permissions", {})}
        check_subscriptions(permissions, manifest.get("default_events", []))
        if "hook_attributes" in manifest or manifest.get("default_events"):
            check_hook_url(manifest.get("hook_attributes", {}).get("url", ""))
    except ValueError as error:
        raise Refusal(422, f"Invalid GitHub App configuration: {error}") from None
    return manifest


def _check_fields(manifest: object) -> None:
    if not isinstance(manifest, dict) or "url" not in manifest:
        raise ValueError('"url" wasn\'t supplied.')
    for name, value in manifest.items():
        if type(value) is not FIELDS.get(name):
            raise ValueError(f'"{name}" is not a permitted key, or is of the wrong type.')
        if name.endswith("url") and not re.match(r"https?://[^/\s]+", str(value)):
            raise ValueError(f'"{name}" must be a valid URL.')
    for name, level in manifest.get("default_permissions", {}).items():
        if name not in PERMISSIONS or level not in LEVELS:
            raise ValueError(f"Default permission {name}: {level} is not in the list.")


def check_hook_url(url: str) -> None:
    """Raise ValueError unless the URL looks public. The stand-in does no DNS lookup."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("Hook url cannot be blank")
    try:
        is_public = ipaddress.ip_address(parts.hostname).is_global
    except ValueError:
        is_public = "." in parts.hostname and not parts.hostname.endswith((".localhost", ".local"))
    if not is_public:
        reason = "it isn't reachable over the public Internet"
        raise ValueError(f"Hook url is not supported because {reason} ({parts.hostname})")
