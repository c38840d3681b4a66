"""Authentication and permission checks for API callers."""

import time

import jwt

from standins.github.api.routing import Route
from standins.github.refusal import Refusal
from standins.github.site import GitHub, Request
from standins.github.state.app import Token, allows
from standins.github.state.issue import IssueTracker

APP = "the App's JWT"
TOKEN = "any installation token"
ANYONE = "a token or nothing"
CODE = "the code in its path"
MAX_JWT_LIFETIME = 600


def identify(github: GitHub, request: Request, route: Route) -> Token | None:
    """Authenticate the caller and return its token, or None for the App's JWT or no credentials."""
    scheme, _, credential = request.headers.get("authorization", "").partition(" ")
    if route.needs == APP:
        _check_jwt(github, credential if scheme.lower() == "bearer" else "")
        return None
    if not scheme:
        if (request.method != "GET" and route.needs != CODE) or route.needs == TOKEN:
            raise Refusal(401, "Requires authentication")
        return None
    token = find_token(github, credential)
    if token is None or scheme.lower() not in ("bearer", "token"):
        raise Refusal(401, "Bad credentials")
    token.installation.check_active()
    return token


def find_token(github: GitHub, value: str) -> Token | None:
    return next((t for t in reversed(github.tokens) if t.value == value and t.valid), None)


def require(token: Token | None, repo: IssueTracker, level: str, *any_of: str) -> None:
    """Require one of the permissions. Outsiders may read public repositories but not see others."""
    if token and token.can_access(repo):
        if any(allows(token.permissions, name, level) for name in any_of):
            return
    elif repo.private:
        raise Refusal(404, "Not Found")
    elif level == "read":
        return
    accepted = {"x-accepted-github-permissions": "; ".join(f"{n}={level}" for n in any_of)}
    raise Refusal(403, "Resource not accessible by integration", headers=accepted)


def _check_jwt(github: GitHub, credential: str) -> None:
    try:
        claims = jwt.decode(
            credential,
            github.keys.public,
            algorithms=["RS256"],
            options={"verify_exp": False, "verify_iat": False},
        )
    except jwt.InvalidTokenError:
        raise Refusal(401, "A JSON web token could not be decoded") from None
    now, issued, expires = time.time(), claims.get("iat"), claims.get("exp")
    if str(claims.get("iss")) not in (str(github.app_id), github.client_id):
        raise Refusal(401, "'Issuer' claim ('iss') must be the App's id or client id")
    if not isinstance(issued, int) or issued > now:
        raise Refusal(401, "'Issued at' claim ('iat') must be an Integer in the past")
    if not isinstance(expires, int) or expires <= now:
        raise Refusal(401, "'Expiration time' claim ('exp') must be a numeric value in the future")
    if expires > now + MAX_JWT_LIFETIME:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
