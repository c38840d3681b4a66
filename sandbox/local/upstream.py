"""The operator's own HTTP proxy, if the host has one. Its password never enters a sandbox."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from sandbox.protocol import SandboxUnavailable


@dataclass(frozen=True)
class Upstream:
    host: str
    port: int
    tls: bool
    authorization: bytes = field(repr=False)
    """The whole Proxy-Authorization header line, or empty if there is no login."""


def upstream_for(environ: Mapping[str, str], scheme: str, host: str) -> Upstream | None:
    """Return the operator's proxy for a host, or None. As in curl, the lower-case variable wins."""

    def setting(name: str) -> str:
        return environ.get(name, environ.get(name.upper(), ""))

    exempt = [entry.strip().lstrip("*.").lower() for entry in setting("no_proxy").split(",")]
    if setting("no_proxy").strip() == "*" or any(f".{host}".endswith(f".{e}") for e in exempt if e):
        return None
    name = f"{scheme}_proxy"
    return _parse(name, setting(name)) if setting(name) else None


def _parse(name: str, value: str) -> Upstream:
    problem = SandboxUnavailable(f"{name.upper()} must be a URL such as http://proxy:3128.")
    try:
        url = urlsplit(value if "://" in value else f"http://{value}")
        tls = url.scheme == "https"
        port = url.port or (443 if tls else 80)
    except ValueError:
        raise problem from None
    if url.scheme not in ("http", "https") or not url.hostname:
        raise problem
    login = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode())
    header = b"Proxy-Authorization: Basic %s\r\n" % login if url.username else b""
    return Upstream(url.hostname, port, tls, header)
