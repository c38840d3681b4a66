"""Fetching a post's images, by the rendered HTML's signed links: a token opens no private image."""

import asyncio
import io
import re
from collections.abc import Callable
from functools import partial
from html.parser import HTMLParser
from urllib.parse import urlsplit

import httpx
import structlog

from bot.domain import Image
from bot.github.api.repository import Repo
from bot.github.transport import best_effort, download, web_host

MOST_IMAGES = 10
MOST_FETCHED = 20
LARGEST_DOWNLOAD = 10 * 1024 * 1024
LARGEST_SENT = 1_000_000
LONGEST_SIDE = 2_000
MOST_PIXELS = 50_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_ASSET = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

log = structlog.get_logger()


class ImageFetcher:
    """A downloader for the images of several posts, with one limit. Earlier ones come first."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._found = self._tried = self._taken = 0

    async def read(self, resource: str, text: str) -> tuple[Image, ...]:
        links = await _links(self._repo, resource, text)
        is_allowed = partial(is_githubs, api_url=self._repo.client.api_url)
        wanted = list(filter(is_allowed, links))[: min(MOST_IMAGES, MOST_FETCHED - self._tried)]
        images = tuple(filter(None, [await _fetch(link, is_allowed) for link in wanted]))
        self._found += len(links)
        self._tried += len(wanted)
        self._taken += len(images)
        return images

    @property
    def left_out(self) -> tuple[str, ...]:
        missed = self._found - self._taken
        phrase = f"{missed} of {self._found} images, as too many, too large or unreadable"
        return (phrase,) if missed else ()


async def _links(repo: Repo, resource: str, text: str) -> list[str]:
    """Return the links of the images in `text`, ignoring any that a later edit added."""
    if "![" not in text and "<img" not in text.lower():
        return []
    sources = _Sources()
    with best_effort("look for images"):
        accept = "application/vnd.github.full+json"
        response = await repo.client.request("GET", f"{repo.path}/{resource}", accept=accept)
        sources.feed(response.json().get("body_html") or "")
    return [link for link, original in sources.found.items() if _is_in(original, text)]


def is_githubs(link: str, api_url: str) -> bool:
    """Check whether GitHub hosts the link. It proxies other sites' images, so that is enough."""
    try:
        url, api = urlsplit(link), urlsplit(api_url)
        is_same_port = url.port == api.port
    except ValueError:
        return False
    if url.scheme != api.scheme or not url.hostname:
        return False
    if url.hostname == api.hostname or url.hostname.endswith(".githubusercontent.com"):
        return True
    return is_same_port and f".{url.hostname}".endswith(f".{web_host(api_url)}")


def fit_for_model(data: bytes) -> Image | None:
    """Convert bytes to an image that the model's API accepts, shrunk if needed, or None.

    The media type is detected from the bytes.
    """
    from PIL import Image as Picture

    try:
        with Picture.open(io.BytesIO(data), formats=_FORMATS) as picture:
            if picture.width * picture.height > MOST_PIXELS:
                return None
            picture.load()
            if max(picture.size) <= LONGEST_SIDE and len(data) <= LARGEST_SENT:
                kind = "jpeg" if picture.format == "MPO" else str(picture.format).lower()
                return Image(media_type=f"image/{kind}", data=data)
            smaller = picture.convert("RGB")
    except (OSError, ValueError, SyntaxError, Picture.DecompressionBombError):
        return None
    side = LONGEST_SIDE
    while True:
        smaller.thumbnail((side, side))
        smaller.save(encoded := io.BytesIO(), "JPEG", quality=85)
        if encoded.tell() <= LARGEST_SENT:
            return Image(media_type="image/jpeg", data=encoded.getvalue())
        side = side * 3 // 4


class _Sources(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: dict[str, str] = {}
        """The original URL of each image, keyed by its rendered link."""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag == "img" and (link := attributes.get("src")):
            self.found[link] = attributes.get("data-canonical-src") or link


def _is_in(original: str, text: str) -> bool:
    asset = _ASSET.search(original.partition("?")[0])
    return (asset[0] if asset else original) in text


async def _fetch(link: str, may_follow: Callable[[str], bool]) -> Image | None:
    data = bytearray()
    try:
        async with download(link, may_follow) as chunks:
            async for chunk in chunks:
                data += chunk
                if len(data) > LARGEST_DOWNLOAD:
                    return None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        log.warning("could not fetch an image", error=type(error).__name__)
        return None
    return await asyncio.to_thread(fit_for_model, bytes(data))
