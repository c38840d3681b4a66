"""The GitHub stand-in's interface for tests."""

import itertools
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from starlette.responses import Response

from standins.github.downloads import Downloads
from standins.github.faults import Faults
from standins.github.payloads.webhook import ping, webhook
from standins.github.push_faults import PushFaults
from standins.github.refusal import Json
from standins.github.state.app import AppHost, Event, Installation, check_subscriptions
from standins.github.state.registration import Registry
from standins.github.state.repo import Repo
from standins.github.webhooks import Webhooks


@dataclass
class Request:
    """One call to the API or to git. `status` is None until it has been answered."""

    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str] = field(repr=False)
    at: float  # time.monotonic()
    json: Any = None
    route: str | None = None
    status: int | None = None


@dataclass(eq=False, repr=False)
class GitHub(AppHost):
    repos: list[Repo] = field(default_factory=list)
    webhook_url: str | None = None
    webhook_secret: str = "stand-in-webhook-secret"
    # The loopback URL that each public URL forwards to.
    tunnels: dict[str, str] = field(default_factory=dict)
    signed_in: str = "maintainer"  # the user who is signed in to the web pages
    registry: Registry = field(default_factory=Registry)
    # The first version is the default for a request without the version header.
    api_versions: tuple[str, ...] = ("2022-11-28", "2026-03-10")
    requests: list[Request] = field(default_factory=list)
    faults: Faults = field(default_factory=Faults)
    push_faults: PushFaults = field(default_factory=PushFaults)
    downloads: Downloads = field(default_factory=Downloads)
    git_capabilities: Response | None = None  # kept, since every fetch begins by asking for them

    def __post_init__(self) -> None:
        check_subscriptions(self.permissions, self.events)
        self.webhooks = Webhooks(self._webhook_target, self.app_id)
        self.user(self.bot)
        self.user(self.owner).type = "Organization"

    def register(self, manifest: Json, owner: str, name: str) -> str:
        """Replace the App with one made from `manifest`, and return the code for its keys."""
        with self.acting(self.signed_in):
            self.slug, self.owner = self.registry.claim(name), owner
            self.user(self.bot)
            self.generation += 1
            self.app_id = self.webhooks.app_id = self.app_id + 1
            self.permissions = {"metadata": "read", **manifest.get("default_permissions", {})}
            self.events = list(manifest.get("default_events", ()))
            self.installations.clear()
            self.webhook_secret = secrets.token_hex(20) if self.registry.gives_secret else ""
            self.webhook_url = manifest.get("hook_attributes", {}).get("url")
            if self.webhook_url:
                self.webhooks.send("ping", ping(self, self.webhook_url, self.signed_in))
            return self.registry.issue_code()

    def create_repo(
        self,
        full_name: str,
        files: Mapping[str, str | bytes],
        default_branch: str = "main",
        private: bool = False,
        *,
        installed: bool = True,
    ) -> Repo:
        """Create a repository as if it had always existed, so no webhook is sent."""
        owner, name = full_name.split("/")
        with self.acting(owner):
            repo = Repo(self, owner, name, default_branch, private, hosted=self.repos)
            repo.initialise(files)
            if installed:
                self._installation_on(owner).repos.append(repo)
            return repo

    def find_repo(self, full_name: str) -> Repo | None:
        """Find a repository by its current name, or else by a former one."""
        name = full_name.casefold()
        present = (repo for repo in self.repos if repo.full_name.casefold() == name)
        former = (repo for repo in self.repos if name in repo.former_names)
        return next(itertools.chain(present, former), None)

    def install(self, repo: Repo, by: str) -> Installation:
        """Install the App on a repository that was created with `installed=False`."""
        with self.acting(by):
            installation = self._installation_on(repo.owner)
            installation.add_repo(repo, by)
            return installation

    def transfer(self, repo: Repo, to: str, by: str, *, installed: bool = True) -> None:
        """Transfer a repository to a new owner. Its old installation and tokens lose access."""
        with self.acting(by):
            self.user(to)
            repo.installation.remove_repo(repo, by)
            repo.former_names.add(repo.full_name.casefold())
            repo.owner = to
            if installed:
                self._installation_on(to).add_repo(repo, by)

    def announce(self, event: Event) -> None:
        if stale := self.faults.stale:
            stale.notice(event)
        if event.installation.receives(event.name):
            self.webhooks.send(event.name, webhook(event))

    def close(self) -> None:
        self.webhooks.close()
        self.downloads.close()

    def _webhook_target(self) -> tuple[str | None, str]:
        url = self.webhook_url
        for public, inside in self.tunnels.items():
            if url and url.startswith(f"{public}/"):
                url = inside + url.removeprefix(public)
        return url, self.webhook_secret

    def _installation_on(self, account: str) -> Installation:
        for installation in self.installations:
            if installation.account == account:
                return installation
        self.installations.append(Installation(self, account, dict(self.permissions)))
        return self.installations[-1]
