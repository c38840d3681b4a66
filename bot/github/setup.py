"""Registering the App through GitHub's manifest flow, and pointing its webhook at us."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import yaml
from pydantic import SecretStr

from bot.github.client import GitHubClient
from bot.github.models import Registration
from bot.github.transport import GitHubError, GitHubTransport

LONGEST_NAME = 34
OLDER_API_VERSION = "2022-11-28"
"""The only API version that Enterprise Server supports before 3.21."""


class NewApp(Registration):
    """A newly registered App with its keys, which GitHub returns only once."""

    pem: SecretStr
    webhook_secret: SecretStr | None = None


@dataclass(frozen=True)
class Proposal:
    site: str
    organisation: str
    """The organisation that will own the App, or empty for the signed-in account."""
    public_url: str

    @property
    def apps_url(self) -> str:
        owner = f"/organizations/{quote(self.organisation)}" if self.organisation else ""
        return f"{self.site}{owner}/settings/apps"

    def form_url(self, state: str) -> str:
        return f"{self.apps_url}/new?{urlencode({'state': state})}"

    def manifest(self, redirect_url: str) -> dict[str, Any]:
        """Build the manifest from app.yml, with a suffix to make the name unique on GitHub."""
        manifest = read_manifest()
        name = f"{manifest['name']} {self.organisation or secrets.token_hex(2)}"
        return manifest | {
            "name": name[:LONGEST_NAME].rstrip("-_ "),
            "url": self.public_url,
            "hook_attributes": {"url": webhook_url(self.public_url), "active": True},
            "redirect_url": redirect_url,
        }


def webhook_url(public_url: str) -> str:
    return f"{public_url}/webhook"


def install_url(app: Registration) -> str:
    return f"{app.html_url}/installations/new"


def is_hosted_by_github(site: str) -> bool:
    """Check whether GitHub hosts the site, as opposed to an Enterprise Server."""
    host = urlsplit(site).hostname or ""
    return host == "github.com" or host.endswith(".ghe.com")


def api_url(site: str) -> str:
    return site.replace("://", "://api.", 1) if is_hosted_by_github(site) else f"{site}/api/v3"


async def convert(api: str, version: str, code: str) -> tuple[NewApp, str]:
    """Exchange the code for the App's keys. Also returns the API version that was accepted."""
    path = f"/app-manifests/{quote(code, safe='')}/conversions"
    try:
        reply = await GitHubTransport(api, version).send("POST", path)
    except GitHubError as error:
        if error.status != 400 or version == OLDER_API_VERSION:
            raise
        return await convert(api, OLDER_API_VERSION, code)
    try:
        return NewApp.model_validate(reply.json()), version
    except ValueError:  # its message would include the keys
        raise GitHubError(f"{api} did not answer with an App.", reply.status_code) from None


async def configure_hook(as_app: GitHubTransport, **config: str) -> None:
    await GitHubClient(as_app).request("PATCH", "/app/hook/config", json=config)


def read_manifest() -> dict[str, Any]:
    """Read app.yml, from the package in a wheel or from the root of a checkout."""
    package = Path(__file__).parents[1]
    path = package / "app.yml" if (package / "app.yml").exists() else package.parent / "app.yml"
    manifest: dict[str, Any] = yaml.safe_load(path.read_bytes())
    return manifest
