"""The prompt for the public URL, and the check that it leads to this machine."""

from functools import partial

import httpx

from bot.cli.setup import addresses
from bot.cli.setup.asking import choose, given_or_asked, heading
from bot.cli.setup.server import Server
from bot.cli.terminal import print_status
from bot.errors import UsageError

TIMEOUT_SECONDS = 10

_INSTRUCTIONS = """\
GitHub sends events to an address that has to lead to {url}, where set-up
is listening now and `reprobot serve` will later. On a server, give the address of your
reverse proxy. Otherwise open a tunnel in another terminal, and give the address it prints:

  cloudflared tunnel --url {url}
  ngrok http {port}

If the address changes later, run `reprobot setup --url NEW`."""


def ask_public_url(server: Server, site: str, given: str | None, default: str) -> str:
    heading("The public URL")
    if given is None:
        print_status(_INSTRUCTIONS.format(url=server.url, port=server.port))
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
        with httpx.stream("GET", url + server.pages.probe_path, timeout=TIMEOUT_SECONDS) as reply:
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
