"""Validation and normalisation of typed addresses for GitHub. No DNS look-up is made."""

import ipaddress
import re
import socket

import httpx

from bot.github.setup import is_hosted_by_github

_PRIVATE_NAMES = (".local", ".internal", ".lan", ".home.arpa", ".localdomain")


def github_site(text: str) -> str:
    """Return the base URL of a GitHub site, given the address of any page on it."""
    url = _parse(text, "https://github.example.org")
    host = url.netloc.decode()
    bare = re.sub(r"^(www|api)\.", "", host)
    if is_hosted_by_github(f"https://{bare}"):
        return f"https://{bare}"
    return f"{url.scheme}://{host}"


def organisation(text: str) -> str:
    name = text.removeprefix("@")
    if name and not re.fullmatch(r"[A-Za-z0-9][\w-]{0,38}", name, re.ASCII):
        raise ValueError("Give only the organisation's name, as in github.com/NAME.")
    return name


def public_url(text: str, site: str) -> str:
    """Normalise the public URL, or raise ValueError if it is malformed or GitHub cannot reach it.

    An Enterprise Server may reach a private address, but not this machine's loopback.
    """
    example = "https://reprobot.example.org"
    url = _parse(text, example)
    if url.userinfo or re.search("[@?#]", text):
        raise ValueError(f"Give the address with no password, ? or #, such as {example}.")
    reach = _host_scope(url.host.rstrip("."))
    if reach == "loopback" or (reach == "private" and is_hosted_by_github(site)):
        raise ValueError(
            f"GitHub cannot reach {url.host}, and refuses such an address. "
            "Give a public one, such as a tunnel's."
        )
    return str(url).rstrip("/").removesuffix("/webhook")


def _parse(text: str, example: str) -> httpx.URL:
    try:
        url = httpx.URL(text if "://" in text else f"https://{text}")
        is_good = url.scheme in ("http", "https") and 0 <= (url.port or 0) < 2**16
        is_good = is_good and bool(re.fullmatch(rb"[\w-]+(\.[\w-]+)*\.?|[\da-f:.]+", url.raw_host))
    except (httpx.InvalidURL, UnicodeError):
        is_good = False
    if not is_good or re.search(r"\s", text):
        raise ValueError(f"That is not a web address. It should look like {example}.")
    return url


def _host_scope(host: str) -> str:
    """Classify a host as "loopback", "private" or "public"."""
    try:
        # inet_aton also reads the short spellings, such as 127.1.
        address = ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        if f".{host}".endswith(".localhost"):
            return "loopback"
        return "private" if "." not in host or host.endswith(_PRIVATE_NAMES) else "public"
    if address.is_loopback or address.is_unspecified:
        return "loopback"
    return "public" if address.is_global else "private"
