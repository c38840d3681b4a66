"""Registering the App through GitHub's manifest flow, and pointing its webhook at us."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import yaml
from pydantic import SecretStr

from bot.github.client.client import GitHubClient
from bot.github.client.transport import GitHubError, GitHubTransport
from bot.github.setup.app_settings import Registration

LONGEST_NAME = 34
OLDER_API_VERSION = "2022-11-28"
"""The only one that Enterprise Server knows before 3.21."""


class NewApp(Registration):
    """GitHub gives these keys once."""

    pem: SecretStr
    webhook_secret: SecretStr | None = None


@dataclass(frozen=True)
class Proposal:
    site: str
    organisation: str
    """Empty for the account that is signed in."""
    public_url: str

    @property
    def apps_url(self) -> str:
        owner = f"/organizations/{quote(self.organisation)}" if self.organisation else ""
        return f"{self.site}{owner}/settings/apps"

    def form_url(self, state: str) -> str:
        return f"{self.apps_url}/new?{urlencode({'state': state})}"

    def manifest(self, redirect_url: str) -> dict[str, Any]:
        """A name has to be unique on all of GitHub, so the one in app.yml is only its start."""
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
    """Or else it is an Enterprise Server."""
    host = urlsplit(site).hostname or ""
    return host == "github.com" or host.endswith(".ghe.com")


def api_url(site: str) -> str:
    return site.replace("://", "://api.", 1) if is_hosted_by_github(site) else f"{site}/api/v3"


async def convert(api: str, version: str, code: str) -> tuple[NewApp, str]:
    """Trade the code for the App's keys. Also gives the API version that the server took."""
    path = f"/app-manifests/{quote(code, safe='')}/conversions"
    try:
        reply = await GitHubTransport(api, version).send("POST", path)
    except GitHubError as error:
        if error.status != 400 or version == OLDER_API_VERSION:
            raise
        return await convert(api, OLDER_API_VERSION, code)
    try:
        return NewApp.model_validate(reply.json()), version
    except ValueError:  # whose text would quote the keys
        raise GitHubError(f"{api} did not answer with an App.", reply.status_code) from None


async def configure_hook(as_app: GitHubTransport, **config: str) -> None:
    await GitHubClient(as_app).request("PATCH", "/app/hook/config", json=config)


def read_manifest() -> dict[str, Any]:
    """It lies at the root of a checkout, and inside the package in a wheel."""
    package = Path(__file__).parents[2]
    path = package / "app.yml" if (package / "app.yml").exists() else package.parent / "app.yml"
    manifest: dict[str, Any] = yaml.safe_load(path.read_bytes())
    return manifest
