"""Bodies as HTML, for the media types that ask for it, and the uploads that they link."""

import re

from markdown_it import MarkdownIt
from starlette.responses import RedirectResponse, Response

from standins.github.api.auth import ANYONE
from standins.github.api.call import Call
from standins.github.api.routing import Routes
from standins.github.refusal import Json, found
from standins.github.site import GitHub
from standins.github.state.repo import Repo

routes = Routes()
LINK_SECONDS = 300
BARE_URL = re.compile(
    r"<(a|code|pre)\b.*?</\1>|<!--.*?-->|<[^>]*>|(?P<url>https?://[^\s<]*[^\s<.,:;!?)])", re.DOTALL
)


def with_body(call: Call, payload: Json) -> Json:
    """Return `payload` with its body in the formats that the Accept header names."""
    if not call.accepts("full", "html"):
        return payload
    if payload["body"]:
        payload["body_html"] = _sign_images(call, _render(call, payload["body"]))
    if not call.accepts("full"):
        del payload["body"]
    return payload


def _render(call: Call, body: str) -> str:
    """Render Markdown. A bare URL becomes a link, or a player if it is an uploaded video's."""

    def link(match: re.Match[str]) -> str:
        if not (url := match["url"]):
            return match[0]
        content = call.repo.attachments.get(url.rpartition("/")[2], b"")
        is_video = content[4:8] == b"ftyp"
        return f'<video src="{url}"></video>' if is_video else f'<a href="{url}">{url}</a>'

    return BARE_URL.sub(link, MarkdownIt().render(body))


def _image_link(github: GitHub, repo: Repo, name: str) -> str:
    # The type is claimed without looking, so that a client has to go by the bytes.
    path = f"{github.user(repo.owner).id}/{repo.id}-{name}.png"
    return github.downloads.sign(path, repo.attachments[name], "image/png", LINK_SECONDS)


def _sign_images(call: Call, html: str) -> str:
    def sign(match: re.Match[str]) -> str:
        known = match[1] in call.repo.attachments
        return f'src="{_image_link(call.github, call.repo, match[1])}"' if known else match[0]

    assets = re.escape(f"{call.github.url}/user-attachments/assets/")
    return re.sub(f'src="{assets}([0-9a-f-]+)"', sign, html)


@routes.on("GET /user-attachments/assets/{name}", ANYONE)
def get_attachment(call: Call, name: str) -> Response:
    """Redirect to a public repository's attachment. No App token can read a private one's."""
    owners = (repo for repo in call.github.repos if name in repo.attachments and not repo.private)
    return RedirectResponse(_image_link(call.github, found(next(owners, None)), name), 302)


@routes.on("GET /user-attachments/files/{id:int}/{name}", ANYONE)
def get_file(call: Call, id: int, name: str) -> Response:
    """Redirect to a public repository's file. Only a person's session opens a private one's."""
    owners = (repo for repo in call.github.repos if id in repo.files and not repo.private)
    repo = found(next(owners, None))
    path, content = f"github-production-repository-file-5c1aeb/{repo.id}/{id}", repo.files[id][1]
    link = call.github.downloads.sign(path, content, "application/octet-stream", LINK_SECONDS)
    return RedirectResponse(link, 302)


@routes.on("GET /{account}/{project}/files/{id:int}/{name}", ANYONE)
def get_legacy_file(call: Call, account: str, project: str, id: int, name: str) -> Response:
    found(call.github.find_repo(f"{account}/{project}"))
    return get_file(call, id, name)
