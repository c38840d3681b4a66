"""The handling common to all REST endpoints: versions, routing, access, rate limits and ETags."""

import hashlib
import re
import time
from collections.abc import Sequence
from contextlib import nullcontext
from urllib.parse import quote, urlencode

from starlette.responses import JSONResponse, Response

from standins.github.api import auth
from standins.github.api.call import Call
from standins.github.api.routing import Route
from standins.github.faults import primary_limit
from standins.github.refusal import Refusal, found
from standins.github.site import GitHub, Request
from standins.github.state.repo import Repo

REPO_PATH = re.compile(r"/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(/.*)?", re.DOTALL)
DROPPED_FIELDS = {"2026-03-10": {"assignee", "merge_commit_sha"}}


def answer(github: GitHub, routes: Sequence[Route], request: Request, body: bytes) -> Response:
    if "user-agent" not in request.headers:
        raise Refusal(403, "Please make sure your request has a User-Agent header")
    version = request.headers.get("x-github-api-version", github.api_versions[0])
    if version not in github.api_versions:
        raise _unsupported(version, github.api_versions)
    repo, path = _split(github, request.path)
    route, arguments = _match(routes, request.method, path)
    request.route = f"{route.method} {route.template}"
    call = Call(github, request, route, auth.identify(github, request, route), repo)
    if repo or "{repo}" in route.template:
        _check_repo_access(call)
    if body and request.json is None:
        raise Refusal(400, "Problems parsing JSON")
    call.headers |= _count_rate_limit(call) | {"x-github-api-version-selected": version}
    stale = github.faults.stale if request.method == "GET" else None
    with github.acting(github.bot), stale.applied() if stale else nullcontext():
        result = route.handler(call, **arguments)
    if isinstance(result, Response):
        return result
    if result is None:
        return Response(None, 204, call.headers)
    return _json(call, _without(DROPPED_FIELDS.get(version, set()), result))


def _unsupported(version: str, supported: Sequence[str]) -> Refusal:
    """Return the error for an unknown API version. Only here is `errors` a string, not a list."""
    newest, *older = (f'"{each}"' for each in sorted(supported, reverse=True))
    listed = " and ".join([f"{newest} (most recent)", *older])
    refusal = Refusal(400, "Bad Request")
    refusal.body["errors"] = (
        f'The version you specified in the "X-GitHub-API-Version" request header, "{version}", is '
        f"not a supported version. The following versions are currently supported: {listed}."
    )
    return refusal


def _split(github: GitHub, path: str) -> tuple[Repo | None, str]:
    """Return the repository that a path names, and the path in the form that routes match."""
    match = REPO_PATH.fullmatch(path)
    if match is None:
        return None, path
    by_id = (repo for repo in github.repos if str(repo.id) == match[2])
    repo = github.find_repo(match[1]) if match[1] else next(by_id, None)
    return repo, f"/repos/-/-{match[3] or ''}"


def _match(routes: Sequence[Route], method: str, path: str) -> tuple[Route, dict[str, int | str]]:
    for route in routes:
        if route.method == method and (arguments := route.match(path)) is not None:
            return route, arguments
    raise Refusal(404, "Not Found")


def _check_repo_access(call: Call) -> None:
    repo, request = call.repo, call.request
    if call.route.needs != auth.APP:
        call.require(*call.route.needs.split("|"))
    if repo.archived and request.method != "GET":
        raise Refusal(403, "Repository was archived so is read-only.")
    match = found(REPO_PATH.fullmatch(request.path))
    if match[1] and match[1].casefold() != repo.full_name.casefold():
        target = f"{call.github.api_url}/repositories/{repo.id}{quote(match[3] or '')}"
        target += f"?{urlencode(request.query)}" if request.query else ""
        status = 301 if request.method == "GET" else 307
        raise Refusal(status, "Moved Permanently", headers={"location": target})


def _count_rate_limit(call: Call) -> dict[str, str]:
    """Count the request against its installation's hourly limit."""
    if call.token is None:
        return {}
    installation = call.token.installation
    if time.time() >= installation.rate_reset:
        installation.rate_used, installation.rate_reset = 0, int(time.time()) + 3600
    if installation.rate_used >= installation.rate_limit:
        raise primary_limit(installation.rate_reset)
    installation.rate_used += 1
    return {
        "x-ratelimit-limit": str(installation.rate_limit),
        "x-ratelimit-used": str(installation.rate_used),
        "x-ratelimit-remaining": str(installation.rate_limit - installation.rate_used),
        "x-ratelimit-reset": str(int(installation.rate_reset)),
    }


def _json(call: Call, result: object) -> Response:
    response = JSONResponse(result, call.status, call.headers)
    if call.request.method == "GET":
        etag = response.headers["etag"] = f'W/"{hashlib.sha256(response.body).hexdigest()}"'
        if call.request.headers.get("if-none-match") == etag:
            if call.token:
                call.token.installation.rate_used -= 1
            return Response(None, 304, {"etag": etag})
    return response


def _without(fields: set[str], result: object) -> object:
    if isinstance(result, list):
        return [_without(fields, item) for item in result]
    if isinstance(result, dict):
        return {key: value for key, value in result.items() if key not in fields}
    return result
