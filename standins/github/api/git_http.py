"""git's smart HTTP protocol: `git http-backend`, behind GitHub's checks."""

import gzip
import re
from base64 import b64decode
from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.responses import Response

from standins.github.api.auth import find_token
from standins.github.push_faults import PushError
from standins.github.refusal import Refusal, found
from standins.github.site import GitHub, Request
from standins.github.state.app import Token, allows
from standins.github.state.push import PushRejection, push_rejection
from standins.github.state.repo import Repo

PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
CHALLENGE = {"www-authenticate": 'Basic realm="GitHub"'}
PUSH = "git-receive-pack"
RESULT = f"application/x-{PUSH}-result"
FLUSH = b"0000"


@dataclass(frozen=True)
class PushRequest:
    updates: dict[str, tuple[str, str]]  # each ref's old and new commit
    sideband: bool
    pack: bytes


def answer(github: GitHub, request: Request, body: bytes) -> Response:
    name, action = found(PATH.fullmatch(request.path)).groups()
    pushing = PUSH in (action, request.query.get("service"))
    with github.lock:
        token = presented_token(github, request)
        repo = admit(github.find_repo(name), token, pushing)
    if request.headers.get("content-encoding") == "gzip":
        body = gzip.decompress(body)
    if _asks_for_capabilities(request, action):
        github.git_capabilities = github.git_capabilities or _backend(repo, request, action, body)
        return github.git_capabilities
    if action != PUSH or token is None:
        return _backend(repo, request, action, body)
    with github.acting(github.bot):
        repo.notice_pushes(repo.owner)  # so that the App is not credited with anyone else's
        push = _parse(body)
        if refusal := _refusal(repo, token, push):
            return Response(refusal, media_type=RESULT)
        fault = github.push_faults.draw() if push.updates else None
        error, takes_effect = fault or (None, True)
        if takes_effect:
            response = _backend(repo, request, action, body)
            repo.notice_pushes(github.bot)
        return Response(_report(push, error), media_type=RESULT) if error else response


def presented_token(github: GitHub, request: Request) -> Token | None:
    scheme, _, credential = request.headers.get("authorization", "").partition(" ")
    if not scheme:
        return None
    token = find_token(github, basic_password(credential)) if scheme.lower() == "basic" else None
    if token is None:
        raise Refusal(401, "Invalid username or token.", headers=CHALLENGE)
    token.installation.check_active()
    return token


def basic_password(credential: str) -> str:
    """Return the password in a Basic credential, or "" if it is malformed."""
    try:
        return b64decode(credential).decode().partition(":")[2]
    except ValueError:
        return ""


def admit(repo: Repo | None, token: Token | None, pushing: bool) -> Repo:
    if repo and not repo.private and not pushing:
        return repo
    if token is None:
        raise Refusal(401, "No anonymous access.", headers=CHALLENGE)
    if repo is None or (repo.private and not token.can_access(repo)):
        raise Refusal(404, "Repository not found.")
    level = "write" if pushing else "read"
    if not (token.can_access(repo) and allows(token.permissions, "contents", level)):
        raise Refusal(403, f"Permission to {repo.full_name}.git denied to {repo.world.bot}.")
    return repo


def _asks_for_capabilities(request: Request, action: str) -> bool:
    """Check for the request that opens a fetch in protocol 2. Its answer names no repository."""
    asked = request.method, action, request.query, request.headers.get("git-protocol")
    return asked == ("GET", "info/refs", {"service": "git-upload-pack"}, "version=2")


def _backend(repo: Repo, request: Request, action: str, body: bytes) -> Response:
    cgi = {
        "GIT_PROJECT_ROOT": str(repo.git_dir.parent),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        "PATH_INFO": f"/{repo.git_dir.name}/{action}",
        "QUERY_STRING": urlencode(request.query),
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.headers.get("content-type", ""),
        "CONTENT_LENGTH": str(len(body)),
        "REMOTE_USER": "x-access-token",
    }
    output = repo.git.http_backend(cgi, body)
    head, _, content = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(content, int(headers.pop("Status", "200")[:3]), headers)


def _parse(body: bytes) -> PushRequest:
    updates, sideband, at = {}, False, 0
    while length := int(body[at : at + 4] or FLUSH, 16):
        line, _, capabilities = body[at + 4 : at + length].decode().partition("\0")
        sideband |= "side-band" in capabilities
        if not line.startswith("shallow "):
            old, new, ref = line.removesuffix("\n").split(" ")
            updates[ref] = old, new
        at += length
    return PushRequest(updates, sideband, body[at + 4 :])


def _refusal(repo: Repo, token: Token, push: PushRequest) -> bytes | None:
    """Return a report that rejects the whole push if any ref breaks a rule, else None.

    A hook would not work: GitHub gives its reason in each ref's status, which a hook cannot set.
    """
    if push.pack:
        repo.git.attempt("unpack-objects", "-q", stdin=push.pack)
    for ref, (old, new) in push.updates.items():
        if refused := push_rejection(repo, token.permissions, ref, old, new):
            return _report(push, refused)
    return None


def _report(push: PushRequest, refused: PushRejection | PushError) -> bytes:
    refs = push.updates if refused.reason else ()
    lines = ["unpack ok\n", *(f"ng {ref} {refused.reason}\n" for ref in refs)]
    report = b"".join(_packet(line.encode()) for line in lines) + FLUSH
    if not push.sideband:
        return report
    detail = _packet(f"\2{refused.detail}\n".encode()) if refused.detail else b""
    return detail + _packet(b"\1" + report) + FLUSH


def _packet(data: bytes) -> bytes:
    return b"%04x" % (len(data) + 4) + data
