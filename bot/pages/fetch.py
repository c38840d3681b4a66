"""Fetching a web page as text: from public addresses only, and with no credentials."""

import asyncio
import re
import socket
from collections.abc import Mapping
from urllib.parse import unquote

import httpx

from bot.domain import Attachment
from bot.limits import LeftOut, check_file_size
from bot.text import decode, printable
from sandbox.network import proxy
from sandbox.network.addresses import AddressRules, canonical
from sandbox.network.egress import Egress, Internet
from sandbox.protocol import Network

LARGEST_PAGE = 3_000_000
MOST_REDIRECTS = 5
SECONDS = 20
_HEADERS = {
    "User-Agent": "Reprobot",
    "Accept": "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.1",
    "Accept-Encoding": "gzip",
}
_TEXT = re.compile(r"text/.+|application/(.+\+)?(json|xml|yaml|toml)")
_HTML = ("text/html", "application/xhtml+xml")
_DOCUMENT_ON_GITHUB = re.compile(r"[^/]+/[^/]+/(blob/|wiki\b|releases(/tag/|/?$))")


class PageFetcher:
    def __init__(
        self, github_url: str, environ: Mapping[str, str], internet: Internet | None = None
    ) -> None:
        """Fetch through the operator's HTTP proxy, if `environ` names one."""
        self._github = _plain(github_url)
        self._environ = environ
        self._internet = internet or Internet()

    def is_page(self, link: str, origin: str) -> bool:
        """Check whether a link in a post is to be fetched, for the repository at `origin`.

        On GitHub, only another repository's files, wiki and releases are. The model has this
        repository's files, and issues, uploads and CI logs come with the task.
        """
        link = _plain(link)
        if not link.startswith(self._github):
            return True
        is_ours = link.startswith(_plain(origin.removesuffix(".git"))) and "/blob/" in link
        return not is_ours and bool(_DOCUMENT_ON_GITHUB.match(link.removeprefix(self._github)))

    async def fetch(self, link: str) -> Attachment:
        """Return the page's text as a file. Raises LeftOut."""
        try:
            async with asyncio.timeout(SECONDS):
                response, data = await self._follow(self._source_of(link))
        except (TimeoutError, httpx.TimeoutException):
            raise LeftOut(f"it did not arrive within {SECONDS} seconds") from None
        except (httpx.InvalidURL, ValueError):
            raise LeftOut("it is not a valid address") from None
        except httpx.HTTPError as error:
            raise LeftOut(f"it could not be reached ({error})") from None
        name = unquote(response.url.path).rstrip("/").rpartition("/")[2] or response.url.host
        if is_html := _media_type(response) in _HTML:
            name = re.sub(r"(\.html?)?$", ".md", name, count=1)
        text = await asyncio.to_thread(_text, data, response.charset_encoding, is_html)
        return Attachment(kind="page", name=name, url=link, data=text.encode())

    def _source_of(self, link: str) -> httpx.URL:
        """Return the address to ask. GitHub's view of a file is drawn by scripts."""
        url = httpx.URL(link)
        is_file = _plain(link).startswith(self._github) and "/blob/" in url.path
        return url.copy_with(query=b"raw=true") if is_file else url

    async def _follow(self, url: httpx.URL) -> tuple[httpx.Response, bytes]:
        for _ in range(MOST_REDIRECTS + 1):
            response, data = await self._get(url)
            if not response.next_request:
                return response, data
            url = response.next_request.url
        raise LeftOut(f"it redirects more than {MOST_REDIRECTS} times")

    async def _get(self, url: httpx.URL) -> tuple[httpx.Response, bytes]:
        """Make one request, through the proxy that guards a sandbox, opened for this host alone.

        The proxy connects to the address that it checked. A new client keeps no cookie.
        """
        if url.scheme not in ("http", "https") or url.userinfo:
            raise LeftOut("only http and https addresses without a login are fetched")
        rules = AddressRules(Network(allow=(canonical(url.raw_host.decode()),)))
        egress = Egress(rules, self._internet, self._environ)
        listener = socket.create_server(("127.0.0.1", 0))
        client = httpx.AsyncClient(
            proxy=f"http://127.0.0.1:{listener.getsockname()[1]}",
            verify=self._internet.trust,
            trust_env=False,
            headers=_HEADERS,
            timeout=SECONDS,
        )
        try:
            async with proxy.serve(listener, egress), client, client.stream("GET", url) as response:
                return response, b"" if response.next_request else await _body(response)
        except (httpx.ProxyError, LeftOut):
            if egress.refusals():
                raise LeftOut(f"{url.host} is not a public address") from None
            raise


def _plain(link: str) -> str:
    """Return an address in a form for comparing: no scheme, no `www.`, and a final slash."""
    return link.lower().partition("://")[2].removeprefix("www.").removesuffix("/") + "/"


async def _body(response: httpx.Response) -> bytes:
    if not response.is_success:
        raise LeftOut(f"the answer was {response.status_code} {response.reason_phrase}")
    if not _TEXT.fullmatch(kind := _media_type(response)):
        raise LeftOut(f"it is not text, but {kind}")
    # Compression within compression could fill the memory from one chunk.
    if response.headers.get("content-encoding", "gzip").lower() not in ("gzip", "identity"):
        raise LeftOut("it is compressed in a way that was not asked for")
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        check_file_size(len(data), LARGEST_PAGE)
    return bytes(data)


def _media_type(response: httpx.Response) -> str:
    declared: str = response.headers.get("content-type", "text/html")
    return declared.partition(";")[0].strip().lower()


def _text(data: bytes, encoding: str | None, is_html: bool) -> str:
    from bs4 import ParserRejectedMarkup  # slow to load, and most runs fetch no page

    from bot.pages.html import as_markdown, within_limit

    try:
        text = as_markdown(data, encoding) if is_html else within_limit(decode(data))
    except (RecursionError, ParserRejectedMarkup):
        raise LeftOut("its HTML cannot be read") from None
    if not text.strip():
        raise LeftOut("it has no text, or needs JavaScript to show it")
    return printable(text)
