"""Recognising the operator, by a session's cookie or by the token."""

import hmac
import math
from typing import NamedTuple

import structlog
from fastapi import Request

from bot.service.context import Context
from bot.settings import reveal
from bot.store.access import GuessLimit, Sessions

COOKIE = "reprobot_operator"

log = structlog.get_logger()


class Access(NamedTuple):
    is_granted: bool = False
    wait_seconds: int = 0
    """How long until this client may try a token again, if it has been limited."""


def sessions_of(context: Context) -> Sessions:
    return Sessions(context.database, reveal(context.settings.operator_token))


async def is_operator(context: Context, request: Request) -> bool:
    return (await access_of(context, request)).is_granted


async def access_of(context: Context, request: Request) -> Access:
    """Check the request's cookie, then its bearer token. A session is never limited."""
    if not context.settings.operator_token:
        return Access()
    cookie = request.cookies.get(COOKIE)
    if cookie and await sessions_of(context).is_live(cookie):
        return Access(is_granted=True)
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return await try_token(context, request, given) if scheme.lower() == "bearer" else Access()


async def try_token(context: Context, request: Request, given: str) -> Access:
    """Check a token and count the guess. Past the limit, right and wrong get the same answer."""
    if not (token := reveal(context.settings.operator_token)):
        return Access()
    is_right = hmac.compare_digest(given.strip().encode(), token.encode())
    client = request.client.host[:100] if request.client else ""
    if wait := await GuessLimit(context.database).record(client, is_right=is_right):
        return Access(wait_seconds=math.ceil(wait))
    if not is_right:
        log.warning("wrong operator token", client=client)
    return Access(is_right)
