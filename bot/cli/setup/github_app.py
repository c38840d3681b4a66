"""Registering the App, or changing its public URL, through a temporary web server."""

import asyncio
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import httpx
import uvicorn

from bot.cli.setup import addresses
from bot.cli.setup.asking import choose, given_or_asked, heading
from bot.cli.setup.saving import save_settings, write_private
from bot.cli.terminal import print_status
from bot.cli.wiring import listen
from bot.errors import ReprobotError, UsageError
from bot.github.setup import NewApp, Proposal, api_url, configure_hook, convert, webhook_url
from bot.github.transport import TIMEOUT_SECONDS, GitHubError, GitHubTransport
from bot.settings import Settings, env_path, reveal
from bot.web.setup import CodeRefused, SetupPages

_PROBE_SECONDS = 10
_OWNER = "The App is private: it can be installed only on the account that owns it."
_LINKS = """\
Open one of these in a browser, and show them to nobody else.

On this machine, or through `ssh -L {port}:127.0.0.1:{port} THIS-MACHINE`:
  {local}
From anywhere:
  {public}

Waiting for GitHub to send the browser back. Ctrl-C stops."""
_URL_INSTRUCTIONS = """\
GitHub sends events to an address that has to lead to {url}, where set-up
is listening now and `reprobot serve` will later. On a server, give the address of your
reverse proxy. Otherwise open a tunnel in another terminal, and give the address it prints:

  cloudflared tunnel --url {url}
  ngrok http {port}

If the address changes later, run `reprobot setup --url NEW`."""


@dataclass(frozen=True)
class Server:
    pages: SetupPages
    url: str
    """The server's URL as seen from this machine."""
    port: int


@contextmanager
def serving(host: str, port: int) -> Iterator[Server]:
    """Serve the set-up pages on another thread, so that prompts can run meanwhile.

    Exit waits for open requests, as one may be fetching the keys.
    """
    try:
        listener = listen(host, port)
    except UsageError as error:
        raise UsageError(f"{error} If `reprobot serve` has it, stop that for now.") from None
    pages, port = SetupPages(), listener.getsockname()[1]
    config = uvicorn.Config(
        pages.app,
        log_config=None,
        log_level="error",
        access_log=False,
        timeout_graceful_shutdown=2 * TIMEOUT_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    name = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    with listener:
        thread.start()
        try:
            yield Server(pages, f"http://{f'[{name}]' if ':' in name else name}:{port}", port)
        finally:
            server.should_exit = True
            thread.join()


def register(
    server: Server, settings: Settings, github: str | None, org: str | None, url: str | None
) -> NewApp:
    heading("GitHub")
    question = "Its address, if you use GitHub Enterprise"
    site = given_or_asked("--github", github, question, addresses.github_site, settings.github_url)
    print_status(_OWNER)
    question = "Organisation, or Enter for your own account"
    organisation = given_or_asked("--org", org, question, addresses.organisation)
    public = _ask_public_url(server, site, url, settings.public_url or "")
    proposal = Proposal(site, organisation, public)
    registrar = _Registrar(settings, proposal)
    server.pages.offer(proposal, registrar.finish)
    heading("The App")
    local = server.pages.link(server.url, public=False)
    print_status(
        _LINKS.format(port=server.port, local=local, public=server.pages.link(public, public=True))
    )
    return registrar.wait()


class _Registrar:
    def __init__(self, settings: Settings, proposal: Proposal) -> None:
        self._settings, self._proposal = settings, proposal
        is_known = proposal.site == settings.github_url
        self._api = settings.github_api_url if is_known else api_url(proposal.site)
        self._converted: dict[str, tuple[NewApp, str]] = {}
        self._saved: list[NewApp] = []
        self._done = threading.Event()

    def wait(self) -> NewApp:
        try:
            self._done.wait()
        except KeyboardInterrupt:
            where = self._proposal.apps_url
            print_status(
                f"\nIf GitHub has made the App but its keys are not saved, delete it at {where}"
            )
            raise
        return self._saved[0]

    async def finish(self, code: str) -> NewApp:
        """Exchange GitHub's code for the App's keys, and save them.

        Keys that could not be saved stay in memory for a retry, as the code works only once.
        """
        try:
            if code not in self._converted:
                self._converted[code] = await self._convert(code)
            app, version = self._converted[code]
            secret = reveal(app.webhook_secret) or secrets.token_hex(32)
            self._save(app, version, secret)
        except ReprobotError as error:
            print_status(
                f"{error}\nThe keys are not saved. The page in the browser says what to do.", "red"
            )
            raise
        if not app.webhook_secret:
            await self._set_secret(app, version, secret)
        self._saved.append(app)
        self._done.set()
        return app

    async def _convert(self, code: str) -> tuple[NewApp, str]:
        try:
            return await convert(self._api, self._settings.github_api_version, code)
        except GitHubError as error:
            if error.status == 404:
                cause = "GitHub's code for the keys has expired or been used. It lasts an hour."
                raise CodeRefused(cause) from None
            raise ReprobotError(str(error).replace(code, "CODE")) from None

    def _save(self, app: NewApp, version: str, secret: str) -> None:
        folder = self._settings.data_dir
        key_file = folder / f"app-{app.id}-{secrets.token_hex(3)}.pem"  # never overwrite a key
        values = {"app_id": str(app.id), "private_key_file": str(key_file)}
        values |= {"webhook_secret": secret, "public_url": self._proposal.public_url}
        values["github_api_url"] = self._api
        if version != self._settings.github_api_version:
            values["github_api_version"] = version
        write_private(key_file, reveal(app.pem).encode())
        save_settings(**values)
        print_status(f"Registered {app.slug}, App {app.id}. Its keys are in {folder}.", "green")

    async def _set_secret(self, app: NewApp, version: str, secret: str) -> None:
        as_app = GitHubTransport(self._api, version, (str(app.id), reveal(app.pem)))
        try:
            await configure_hook(as_app, secret=secret)
        except GitHubError as error:
            print_status(
                f"The App has no webhook secret, and setting one failed. {error}\nCopy "
                f"REPROBOT_WEBHOOK_SECRET from {env_path()} to its page, "
                f"{self._proposal.apps_url}/{app.slug}",
                "yellow",
            )


def change_public_url(server: Server, settings: Settings, url: str) -> None:
    """Change the existing App's public URL, as is needed after a tunnel restarts."""
    identity = (str(settings.app_id), settings.private_key())
    public = _ask_public_url(server, settings.github_url, url, "")
    as_app = GitHubTransport(settings.github_api_url, settings.github_api_version, identity)
    asyncio.run(configure_hook(as_app, url=webhook_url(public)))
    save_settings(public_url=public)
    print_status(f"GitHub now sends the App's events to {webhook_url(public)}.", "green")


def _ask_public_url(server: Server, site: str, given: str | None, default: str) -> str:
    heading("The public URL")
    if given is None:
        print_status(_URL_INSTRUCTIONS.format(url=server.url, port=server.port))
    check = partial(addresses.public_url, site=site)
    url = given_or_asked("--url", given, "Public URL", check, default)
    while problem := _probe_url(server, url):
        print_status(f"{url} does not seem to lead here. {problem}", "yellow")
        try:
            choice = choose("What now?", "retry", "change", "go on")
        except EOFError:
            raise UsageError(f"Make {url} lead to {server.url}, and run set-up again.") from None
        if choice == "go on":
            break
        if choice == "change":
            url = given_or_asked("--url", None, "Public URL", check)
    else:
        print_status(f"{url} leads here.", "green")
    if url.startswith("http://"):
        print_status("Without https, events and run pages cross the network unencrypted.", "yellow")
    return url


def _probe_url(server: Server, url: str) -> str | None:
    """Return why `url` does not lead to this server, or None. Like GitHub, follow no redirect."""
    answer = server.pages.probe_answer.encode()
    try:
        with httpx.stream("GET", url + server.pages.probe_path, timeout=_PROBE_SECONDS) as reply:
            if reply.is_success and next(reply.iter_bytes(1024), b"") == answer:
                return None
    except httpx.HTTPError as error:
        return (
            f"There was no answer: {error or type(error).__name__}. A new name or certificate can "
            "take a minute, and some networks cannot reach their own public address."
        )
    status = reply.status_code
    if reply.is_redirect:
        target = reply.headers["location"].removesuffix(server.pages.probe_path)
        return f"It redirects to {target[:200]}, and GitHub follows no redirect."
    if status in (401, 403):
        return f"It answered {status}, and GitHub cannot get past a sign-in."
    if status >= 500:
        return f"It answered {status}. Is the tunnel or proxy passing requests to {server.url}?"
    return f"Something else answered there, with {status}. It has to be {server.url}."
