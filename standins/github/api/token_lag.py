"""GitHub's error responses to a new token that has not yet reached all of its servers."""

from starlette.responses import JSONResponse, Response

from standins.github.api import git_http, lfs
from standins.github.api.auth import find_token
from standins.github.refusal import Refusal
from standins.github.site import GitHub, Request

NOT_ACCESSIBLE = "Resource not accessible by integration"


def answer(github: GitHub, request: Request) -> Response | None:
    """Reject the request if its token lags. 403 and 404 apply only to repository requests."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        token = git_http.basic_password(token)
    if not (github.faults.lag and find_token(github, token)):
        return None
    is_git = git_http.PATH.fullmatch(request.path) or lfs.PATH.fullmatch(request.path)
    names_repository = is_git or "/repos" in request.path or request.path.endswith("/graphql")
    status = github.faults.lag.draw(token, (401, 403, 404) if names_repository else (401,))
    if status is None:
        return None
    if is_git:
        words = {
            401: "Invalid username or token.",
            403: "Write access to repository not granted.",
            404: "Repository not found.",
        }
        raise Refusal(status, words[status], headers=git_http.CHALLENGE if status == 401 else {})
    if status != 401 and request.path.endswith("/graphql"):
        error = {"type": "FORBIDDEN", "message": NOT_ACCESSIBLE}
        if status == 404:
            error = {"type": "NOT_FOUND", "message": "Could not resolve to a Repository."}
        return JSONResponse({"data": None, "errors": [error]})
    raise Refusal(status, {401: "Bad credentials", 403: NOT_ACCESSIBLE, 404: "Not Found"}[status])
