"""Bodies as HTML, for the media types that ask for it, with signed links to their images."""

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


def with_body(call: Call, payload: Json) -> Json:
    """Return `payload` with its body in the formats that the Accept header names."""
    if not call.accepts("full", "html"):
        return payload
    if payload["body"]:
        payload["body_html"] = _sign_images(call, MarkdownIt().render(payload["body"]))
    if not call.accepts("full"):
        del payload["body"]
    return payload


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
