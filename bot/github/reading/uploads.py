"""Fetching a post's images and files, by the links in its rendered HTML, with no credentials."""

import asyncio
import time
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import Literal
from urllib.parse import unquote, urlsplit

import httpx

from bot import limits
from bot.domain import Attachment, Image, Post
from bot.domain.pictures import fit_for_model
from bot.github.client import GitHubClient
from bot.github.reading.links import FileLink, asset_id, links_in, parse_link
from bot.github.transport import best_effort, download, web_host
from bot.github.visible import visible_line
from bot.limits import FileAllowance, LeftOut

MOST_IMAGES = 10
"""The most images fetched for one post."""
MOST_FETCHED = 20
LARGEST_IMAGE = 10 * 1024 * 1024
DOWNLOAD_SECONDS = 120.0
"""The time for all of one reader's downloads together."""
_BUCKETS = (
    "github-production-repository-file-5c1aeb.s3.amazonaws.com",
    "github-production-user-asset-6210df.s3.amazonaws.com",
)
_GONE = (
    "it is gone, or belongs to a private repository, whose files GitHub gives only to a signed-in "
    "person. Paste the part that matters instead"
)
_MEDIA_SIGNS = ("![", "<img", "<video", "/assets/")


@dataclass(frozen=True)
class _Upload:
    kind: Literal["image", "video", "file"]
    name: str
    url: str
    """A link that needs no token. An image's is signed, and expires in minutes."""


class UploadFetcher:
    """A downloader for the uploads of several posts, with one set of limits."""

    def __init__(self, client: GitHubClient) -> None:
        self._client = client
        self.files = FileAllowance()
        self._images_tried = 0
        self._seconds_spent = 0.0
        self._fetched: dict[str, Attachment] = {}

    async def add_to(self, post: Post, path: str, *, images_as_files: bool = False) -> Post:
        """Return the post at this API path with its uploads, and with what failed in `left_out`."""
        uploads, left_out = await self._find(post.text, path)
        images: list[Image] = []
        files: list[Attachment] = []
        tried_before = self._images_tried
        for upload in uploads:
            try:
                if upload.kind == "video":
                    raise LeftOut("the model cannot watch one")
                if upload.kind == "file" or images_as_files:
                    files.append(await self._file(upload))
                else:
                    images.append(await self._image(upload, self._images_tried - tried_before))
            except LeftOut as why:
                left_out.append(why.naming(f"the {upload.kind} {upload.name}"))
        found = {"images": tuple(images), "attachments": tuple(files), "left_out": tuple(left_out)}
        return post.model_copy(update=found)

    async def _find(self, text: str, path: str) -> tuple[list[_Upload], list[str]]:
        """Return the uploads that are both in `text` and rendered now, and name those that are not.

        So neither a later edit nor hidden text can add one.
        """
        site = self._client.site_url
        files = {link.id: link for link in links_in(text, site, "") if isinstance(link, FileLink)}
        if not files and not any(sign in text.lower() for sign in _MEDIA_SIGNS):
            return [], []
        page = None
        with best_effort("look for uploads"):
            accept = "application/vnd.github.full+json"
            response = await self._client.request("GET", path, accept=accept)
            page = _RenderedLinks(response.json().get("body_html") or "")
        if page is None:
            return [], ["any images and files: GitHub did not return the post"]
        uploads: dict[str, _Upload] = {}
        for tag, url, original in page.found:
            link, asset = parse_link(url, site), asset_id(original)
            written = (asset and f"/assets/{asset}") if tag == "a" else (asset or original)
            if isinstance(link, FileLink):
                if files.pop(link.id, None):
                    uploads[link.id] = _Upload("file", visible_line(link.name), url)
            elif written and written in text:
                kind: Literal["image", "video"] = "video" if tag == "video" else "image"
                name = visible_line(unquote(original.partition("?")[0].rpartition("/")[2]))
                uploads.setdefault(asset or original, _Upload(kind, name, url))
        unlinked = LeftOut("GitHub does not show it as a link in the post")
        missing = [unlinked.naming(f"the file {visible_line(f.name)}") for f in files.values()]
        return list(uploads.values()), missing

    async def _file(self, upload: _Upload) -> Attachment:
        url = upload.url.partition("?")[0]  # a signature is not worth storing
        if url not in self._fetched:
            self.files.count_one()
            data = await self._download(upload.url, limits.LARGEST_ATTACHMENT)
            self._fetched[url] = Attachment(kind="upload", name=upload.name, url=url, data=data)
        self.files.take(len(self._fetched[url].data))  # each post stores its own copy
        return self._fetched[url]

    async def _image(self, upload: _Upload, tried_in_post: int) -> Image:
        if tried_in_post >= MOST_IMAGES or self._images_tried >= MOST_FETCHED:
            raise LeftOut(
                f"only {MOST_IMAGES} images of a post are read, and {MOST_FETCHED} in all"
            )
        self._images_tried += 1
        data = await self._download(upload.url, LARGEST_IMAGE)
        if image := await asyncio.to_thread(fit_for_model, data):
            return image
        raise LeftOut("it is damaged, has too many pixels, or is in a format that is not read")

    async def _download(self, url: str, largest: int) -> bytes:
        if not is_githubs(url, self._client.api_url):
            raise LeftOut("it is not an upload to GitHub")
        too_slow = LeftOut(f"the {DOWNLOAD_SECONDS:g} seconds for downloads ran out")
        if self._seconds_spent >= DOWNLOAD_SECONDS:
            raise too_slow
        data, began = bytearray(), time.monotonic()
        try:
            async with (
                asyncio.timeout(DOWNLOAD_SECONDS - self._seconds_spent),
                download(url, self._may_follow) as chunks,
            ):
                async for chunk in chunks:
                    data += chunk
                    limits.check_file_size(len(data), largest)
        except TimeoutError:
            raise too_slow from None
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            is_gone = status in (404, 410) or error.response.is_redirect
            raise LeftOut(_GONE if is_gone else f"GitHub answered {status}") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise LeftOut(f"its download failed ({type(error).__name__})") from None
        finally:
            self._seconds_spent += time.monotonic() - began
        return bytes(data)

    def _may_follow(self, url: str) -> bool:
        """Allow a redirect within GitHub, except to the page for signing in, which is no file."""
        return is_githubs(url, self._client.api_url) and urlsplit(url).path != "/login"


def is_githubs(link: str, api_url: str) -> bool:
    """Check whether GitHub hosts the link. It proxies other sites' images, so that is enough."""
    try:
        url, api = urlsplit(link), urlsplit(api_url)
        is_same_port = url.port == api.port
    except ValueError:
        return False
    if url.scheme != api.scheme or not url.hostname:
        return False
    if url.hostname in (api.hostname, *_BUCKETS) or url.hostname.endswith(".githubusercontent.com"):
        return True
    return is_same_port and f".{url.hostname}".endswith(f".{web_host(api_url)}")


class _RenderedLinks(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.found: list[tuple[str, str, str]] = []
        """The tag of each link, image and video, with its URL as rendered and as written."""
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag in ("a", "img", "video") and (
            url := attributes.get("href" if tag == "a" else "src")
        ):
            self.found.append((tag, url, attributes.get("data-canonical-src") or url))
