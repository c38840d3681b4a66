"""Finding what a post links on GitHub itself: uploaded files, issues, comments and CI runs."""

import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from bot.github.visible import without_code

_REPOSITORY = r"(?P<repository>[A-Za-z0-9][\w-]{0,38}/(?!\.+[/#])[\w.-]{1,100})"
_NUMBER = r"(?P<number>[1-9]\d{0,8})"
_LINK = re.compile(
    r"""(?P<url>https?://[^\s<>"'\])]+)"""
    r"|\[[^\[\]]*\](?=\()"  # a link's words, which lead only where its address does
    rf"|(?<![A-Za-z0-9/&#\\])(?:{_REPOSITORY}?#|(?<!-)GH-){_NUMBER}(?![A-Za-z0-9])",
    re.ASCII | re.IGNORECASE,
)
_ISSUE = re.compile(rf"/{_REPOSITORY}/(?:issues|pull)/{_NUMBER}(?:/.*)?", re.ASCII)
_COMMENT = re.compile(r"(issuecomment-|discussion_r|r|pullrequestreview-)(\d+)", re.ASCII)
_RUN = re.compile(
    rf"/{_REPOSITORY}/actions/runs/(?P<run>\d+(?:/attempts/\d+)?)(?:/job/(?P<job>\d+))?(?:/.*)?",
    re.ASCII,
)
_CHECK = re.compile(
    rf"/{_REPOSITORY}/(?:runs/|(?:pull|commit)/\w+/checks\?check_run_id=)(?P<job>\d+)", re.ASCII
)
_FILE = re.compile(r"/(?:user-attachments|[\w-]+/[\w.-]+)/files/(\d+)/([^/]+)", re.ASCII)
_ASSET = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class IssueLink:
    """A link to an issue or a pull request, or to one of its comments."""

    repository: str
    number: int
    comment: str = ""
    """The comment's API path within the repository."""


@dataclass(frozen=True)
class CiLink:
    """A link to a run of GitHub Actions, or to one of its jobs."""

    repository: str
    run: str = ""
    """The run's id, followed by `/attempts/N` if the link names an attempt."""
    job: str = ""


@dataclass(frozen=True)
class FileLink:
    """A link to an uploaded file that is no image or video."""

    id: str
    name: str


Link = IssueLink | CiLink | FileLink


def links_in(text: str, site: str, repository: str) -> list[Link]:
    """Return the distinct links outside code in a post of `repository`, on the GitHub at `site`."""
    if not _LINK.search(text):
        return []
    links: list[Link | None] = []
    for found in _LINK.finditer(without_code(text)):
        if found["url"]:
            links.append(parse_link(found["url"].rstrip(".,:;!?*_~"), site))
        elif found["number"]:
            links.append(
                IssueLink((found["repository"] or repository).lower(), int(found["number"]))
            )
    return list(dict.fromkeys(filter(None, links)))


def parse_link(url: str, site: str) -> Link | None:
    """Return what a URL leads to, if it is on the GitHub at `site` and of a kind that we read."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    if parts.netloc.lower().removeprefix("www.") != urlsplit(site).netloc:
        return None
    if found := _RUN.fullmatch(parts.path):
        return CiLink(found["repository"].lower(), found["run"], found["job"] or "")
    if found := _CHECK.match(f"{parts.path}?{parts.query}"):
        return CiLink(found["repository"].lower(), job=found["job"])
    if found := _ISSUE.fullmatch(parts.path):
        number = int(found["number"])
        return IssueLink(found["repository"].lower(), number, _comment_path(parts.fragment, number))
    if found := _FILE.fullmatch(parts.path):
        return FileLink(found[1], unquote(found[2]))
    return None


def asset_id(url: str) -> str | None:
    """Return the id of an uploaded image or video, which its signed links have too."""
    found = _ASSET.search(url.partition("?")[0])
    return found[0] if found else None


def _comment_path(fragment: str, number: int) -> str:
    if not (found := _COMMENT.fullmatch(fragment)):
        return ""
    folders = {"issuecomment-": "issues/comments", "pullrequestreview-": f"pulls/{number}/reviews"}
    return f"{folders.get(found[1], 'pulls/comments')}/{found[2]}"
