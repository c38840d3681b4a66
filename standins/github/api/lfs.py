"""Git LFS's batch API, for downloads. The contents are at signed links on another origin."""

import re
from typing import Any

from starlette.responses import JSONResponse, Response

from standins.github.api.git_http import admit, presented_token
from standins.github.refusal import Refusal, found
from standins.github.site import GitHub, Request
from standins.github.state.repo import Repo

PATH = re.compile(r"/([^/]+/[^/]+?)\.git/info/lfs/objects/batch")
MEDIA_TYPE = "application/vnd.git-lfs+json"
MAX_OBJECTS = 100
LINK_SECONDS = 3600


def answer(github: GitHub, request: Request) -> Response:
    name = found(PATH.fullmatch(request.path))[1]
    repo = admit(github.find_repo(name), presented_token(github, request), pushing=False)
    if MEDIA_TYPE not in request.headers.get("accept", ""):
        raise Refusal(406, f"Accept must be {MEDIA_TYPE}")
    body = request.json if isinstance(request.json, dict) else {}
    if request.method != "POST" or body.get("operation") != "download" or not body.get("objects"):
        raise Refusal(422, "Only a download of one or more objects is supported")
    if len(body["objects"]) > MAX_OBJECTS:
        raise Refusal(413, f"More than {MAX_OBJECTS} objects specified.")
    objects = [asked | _outcome(github, repo, asked["oid"]) for asked in body["objects"]]
    return JSONResponse({"objects": objects}, media_type=MEDIA_TYPE)


def _outcome(github: GitHub, repo: Repo, oid: str) -> dict[str, Any]:
    if oid not in repo.lfs:
        return {"error": {"code": 404, "message": "Object does not exist on the server"}}
    path = f"lfs/{repo.id}/{oid}"
    link = github.downloads.sign(path, repo.lfs[oid], "application/octet-stream", LINK_SECONDS)
    return {"actions": {"download": {"href": link, "expires_in": LINK_SECONDS}}}
