"""GitHub's record of the deliveries that it has tried to make. It never tries one again unasked."""

from datetime import datetime, timedelta
from typing import Any

import structlog
from pydantic import TypeAdapter, ValidationError

from bot.domain import Frozen
from bot.github.client.client import GitHubClient
from bot.github.client.transport import GitHubError
from bot.github.webhooks import HANDLED, WebhookEvent, parse_event

_PATH = "/app/hook/deliveries"
DISORDER = timedelta(minutes=1)
"""The list is newest first, but a slow attempt can be out of its place."""
OUR_ANSWER = 202
"""Any other success may be a relay's, given while we were down."""


class Attempt(Frozen):
    id: int
    guid: str
    event: str
    action: str | None = None
    delivered_at: datetime
    status_code: int
    status: str | None = None
    """GitHub's words for how it went."""
    installation_id: int | None = None
    repository_id: int | None = None

    @property
    def is_from_ci(self) -> bool:
        return self.event in ("check_run", "status")


class _Request(Frozen):
    payload: dict[str, Any] | None = None


class _Details(Frozen):
    request: _Request


class Deliveries:
    def __init__(self, client: GitHubClient) -> None:
        self._client = client

    async def latest(self, count: int) -> list[Attempt]:
        """Newest first."""
        page = await self._client.request("GET", _PATH, params={"per_page": count})
        return TypeAdapter(list[Attempt]).validate_python(page.json())

    async def unanswered(self, since: datetime) -> list[Attempt]:
        """One attempt at each that we may handle and did not answer, oldest first.

        GitHub's own filter for failures would leave out those that got no answer at all.
        """
        attempts = []
        async for attempt in self._client.each(Attempt, _PATH):
            if attempt.delivered_at >= since:
                attempts.append(attempt)
            elif since - attempt.delivered_at > DISORDER:
                break
        answered = {each.guid for each in attempts if each.status_code == OUR_ANSWER}
        wanted = {
            each.guid: each
            for each in reversed(attempts)
            if each.guid not in answered and each.action in HANDLED.get(each.event, ())
        }
        return list(wanted.values())

    async def event(self, attempt: Attempt) -> WebhookEvent | None:
        """None if it is one that we ignore, or can never be read."""
        try:
            details = await self._client.get(_Details, f"{_PATH}/{attempt.id}")
            return parse_event(attempt.event, details.request.payload or {})
        except (GitHubError, ValidationError) as error:
            if isinstance(error, GitHubError) and error.status != 404:
                raise
            log = structlog.get_logger()
            log.warning("could not read a delivery", delivery=attempt.guid, error=str(error))
            return None
