"""A script that reports which ways reach each target. It runs in a sandbox, on Python 3.9 or later.

It makes a whole request, since E2B's firewall accepts a connection before it decides. It sends no
credential, and so need not verify certificates.
"""

from __future__ import annotations

import http.client
import json
import socket
import ssl
import sys
import threading
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

SECONDS = 6


def resolve(host: str) -> None:
    socket.getaddrinfo(host, None)


def request(connection: socket.socket, host: str, tls: bool) -> None:
    if tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = context.wrap_socket(connection, server_hostname=host)
    connection.sendall(f"HEAD / HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n".encode())
    if not connection.recv(1):
        raise OSError("no answer")


def direct(address: str, host: str, port: int, tls: bool) -> None:
    request(socket.create_connection((address, port), SECONDS), host, tls)


def proxied(host: str, port: int, tls: bool) -> None:
    """Make a request by proxy. Tunnel even plain HTTP, or a refusal would pass for an answer."""
    proxy = urlsplit(urllib.request.getproxies().get("https" if tls else "http", ""))
    if not proxy.hostname or urllib.request.proxy_bypass(host):
        raise OSError("no proxy")
    tunnel = http.client.HTTPConnection(proxy.hostname, proxy.port, SECONDS)
    tunnel.set_tunnel(host, port)
    tunnel.connect()
    request(tunnel.sock, host, tls)


def needs_dns(host: str) -> bool:
    with suppress(OSError):
        socket.getaddrinfo(host, None, flags=socket.AI_NUMERICHOST)
        return False
    with suppress(OSError), open("/etc/hosts", errors="replace") as hosts:
        if host in hosts.read().lower().split():
            return False
    return host.rpartition(".")[2] != "localhost"


def main(targets: list[dict[str, Any]]) -> None:
    found: dict[str, list[str]] = {}
    threads = []

    def attempt(url: str, name: str, way: Callable[[], None]) -> None:
        with suppress(OSError, ValueError, http.client.HTTPException):
            way()
            found[url].append(name)

    for target in targets:
        url, host, port, tls = (target[key] for key in ("url", "host", "port", "tls"))
        ways = [
            ("tcp", partial(direct, to, host, port, tls)) for to in (host, *target["addresses"])
        ]
        ways.append(("proxy", partial(proxied, host, port, tls)))
        found[url] = []
        if needs_dns(host):
            found[url].append("named")
            ways.append(("dns", partial(resolve, host)))
        threads += [threading.Thread(target=attempt, args=(url, *w), daemon=True) for w in ways]
    deadline = time.monotonic() + SECONDS
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    print(json.dumps(found))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
