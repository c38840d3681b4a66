"""Authenticating the operator, by the token or by a session cookie signed with it."""

import hmac
import time

from fastapi import Request

COOKIE = "reprobot_operator"
SECONDS = 7 * 86_400


def is_token(given: str, token: str) -> bool:
    return hmac.compare_digest(given.strip().encode(), token.encode())


def new_cookie(token: str) -> str:
    """Return a signed session cookie. It does not reveal the token, and a new token revokes it."""
    return _signed(str(int(time.time()) + SECONDS), token)


def is_operator(request: Request, token: str) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and is_token(given, token):
        return True
    cookie = request.cookies.get(COOKIE, "")
    expiry = cookie.partition(".")[0]
    return is_token(cookie, _signed(expiry, token)) and int(expiry) > time.time()


def _signed(expiry: str, token: str) -> str:
    return f"{expiry}.{hmac.digest(token.encode(), f'operator {expiry}'.encode(), 'sha256').hex()}"
