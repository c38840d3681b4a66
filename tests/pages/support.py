"""A small web on loopback. Its names resolve in memory, and every connection ends at our server."""

import ssl
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from bot.pages import PageFetcher
from tests.sandbox.support import PRIVATE, PUBLIC, FakeInternet, make_certificate, web_server

NAMES = {
    "docs.example": PUBLIC,
    "other.example": PUBLIC,
    "github.example": PUBLIC,
    "inward.example": PRIVATE,
    "loopback.example": "127.0.0.1",
    "mixed.example": f"{PUBLIC} {PRIVATE}",
}


class Web(FakeInternet):
    def __init__(self):
        super().__init__(NAMES, {})
        self.pages, self.hits = {}, []
        self.fetcher = PageFetcher("https://github.example", {}, self)

    def add(self, path, body=b"", status=200, **headers):
        headers = {"content_type": "text/html"} | headers
        self.pages[path] = status, headers, body.encode() if isinstance(body, str) else body


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        web = self.server.web
        web.hits.append((self.path, {name.lower(): value for name, value in self.headers.items()}))
        status, headers, body = web.pages.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in (headers | {"content_length": str(len(body))}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serve_web(folder):
    certificate = make_certificate(folder / "web.pem", set(NAMES) - {"other.example"})
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    web = Web()
    web.trust = ssl.create_default_context(cafile=certificate)
    with web_server(handler=_Handler) as plain, web_server(tls, _Handler) as secure:
        plain.web = secure.web = web
        web.ports = {80: plain.server_port, 443: secure.server_port}
        yield web
