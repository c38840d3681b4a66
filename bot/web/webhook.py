"""POST /webhook: verify, store, answer. The work is done later, from the queue."""

import hashlib
import hmac
import json
from tempfile import SpooledTemporaryFile
from typing import Any

import structlog
from fastapi import APIRouter, HTTPException, Request
from pydantic import ValidationError
from starlette.requests import ClientDisconnect
from structlog.contextvars import bound_contextvars

from bot.github.models import storable
from bot.github.webhooks import parse_event
from bot.service.workers.queue import Queue
from bot.store import DatabaseDown

LARGEST_BODY = 25 * 1024 * 1024
LARGEST_IN_MEMORY = 1024 * 1024

log = structlog.get_logger()


def webhook_routes(queue: Queue, secret: str) -> APIRouter:
    router = APIRouter()

    @router.post("/webhook", status_code=202)
    async def webhook(request: Request) -> dict[str, str]:
        delivery = request.headers.get("x-github-delivery", "")[:100]
        name = request.headers.get("x-github-event", "")[:100]
        with bound_contextvars(delivery=delivery):
            body = await _verified_body(request, secret)
            try:
                event = parse_event(name, _payload(body))
            except ValidationError as error:
                field = ".".join(map(str, error.errors()[0]["loc"][1:]))
                raise _refusal(400, f"The {name} event has no valid `{field}`.") from None
            if event is None:
                return {"status": "ignored"}
            try:
                await queue.accept(delivery or hashlib.sha256(body).hexdigest(), event)
            except DatabaseDown as error:
                log.warning("could not store a delivery", error=str(error))
                raise HTTPException(503, "The delivery could not be stored.") from None
            log.info("delivery stored", name=name, action=event.action)
            return {"status": "stored"}

    return router


async def _verified_body(request: Request, secret: str) -> bytes:
    """Return the request's body after checking its size and signature.

    Anyone can post here, so a large body is spooled to disk until it has been verified.
    """
    if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
        raise _refusal(413, "The body is over 25 MB.")
    claimed = request.headers.get("x-hub-signature-256", "").encode("latin-1")
    signature = hmac.new(secret.encode(), digestmod=hashlib.sha256)
    with SpooledTemporaryFile(LARGEST_IN_MEMORY) as body:
        try:
            async for chunk in request.stream():
                if body.tell() + len(chunk) > LARGEST_BODY:
                    raise _refusal(413, "The body is over 25 MB.")
                body.write(chunk)
                signature.update(chunk)
        except ClientDisconnect:
            raise _refusal(400, "The body ended early.") from None
        if not hmac.compare_digest(claimed, f"sha256={signature.hexdigest()}".encode()):
            raise _refusal(
                401,
                "X-Hub-Signature-256 is missing or wrong. The App's webhook secret has to be the "
                "same as REPROBOT_WEBHOOK_SECRET.",
            )
        body.seek(0)
        return body.read()


def _payload(body: bytes) -> dict[str, Any]:
    try:
        payload = json.loads(body, object_hook=storable)
    except (ValueError, RecursionError) as error:
        raise _refusal(400, f"The body is not JSON: {error}.") from None
    if not isinstance(payload, dict):
        raise _refusal(400, "The body is not a JSON object.")
    return payload


def _refusal(status: int, cause: str) -> HTTPException:
    log.warning("delivery refused", status=status, cause=cause)
    return HTTPException(status, cause)
