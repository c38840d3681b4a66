"""A fake internet whose every address leads to a server that the test started."""

import asyncio
import functools
import os
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from sandbox.network.egress import Internet

PUBLIC = "93.184.215.14"
PRIVATE = "10.1.2.3"


@functools.cache
def _bubblewrap_works():
    with suppress(FileNotFoundError):
        command = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
        return subprocess.run(command, capture_output=True).returncode == 0
    return False


# In CI these tests fail instead, since a skip would hide that confinement went untested.
needs_bubblewrap = pytest.mark.skipif(
    os.environ.get("CI") != "true" and not _bubblewrap_works(), reason="bubblewrap cannot run here"
)


class FakeInternet(Internet):
    """A fake network. `names` maps hosts to addresses, and `ports` maps to loopback ports."""

    def __init__(self, names, ports, own=()):
        self.names, self.ports, self.own = names, ports, own
        self.resolved, self.dialled = [], []

    async def resolve(self, host):
        self.resolved.append(host)
        with suppress(ValueError):
            return [ip_address(host)]
        if host not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [ip_address(each) for each in self.names[host].split()]

    async def connect(self, address, port):
        self.dialled.append((str(address), port))
        if port not in self.ports:
            raise ConnectionRefusedError("Connection refused")
        return await asyncio.open_connection("127.0.0.1", self.ports[port])

    def is_own(self, address):
        return str(address) in self.own


class _Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.hits.append((self.requestline, dict(self.headers)))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or b"hello"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def make_certificate(path, hosts):
    """Write a self-signed certificate for the hosts, with its key."""
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name.from_rfc4514_string("CN=test"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
    names = x509.SubjectAlternativeName([x509.DNSName(host) for host in hosts])
    signed = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    secret = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + secret)
    return path


@contextmanager
def web_server(tls=None, handler=_Echo):
    """Start a server that answers "hello" or echoes the body. `.hits` lists the requests."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.hits = []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


async def fetch(sandbox, url, *, proxy=True):
    """Request a URL from inside the sandbox, and return the body or the error."""
    script = f"""
import urllib.request as web
try:
    print(web.build_opener(web.ProxyHandler({None if proxy else {}})).open({url!r}).read().decode())
except OSError as error:
    print("failed:", error)
"""
    result = await sandbox.run(f"python3 -S - <<'END'{script}END", timeout=30)
    return result.output.strip()


async def eventually(condition):
    async with asyncio.timeout(20):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def processes_named(word):
    """Return the ids of the host's processes that have `word` among their arguments."""
    found = []
    for arguments in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if word.encode() in arguments.read_bytes().split(b"\0"):
                found.append(int(arguments.parent.name))
    return found
