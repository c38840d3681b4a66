"""GitHub's log of webhook deliveries. GitHub never retries a delivery on its own."""

from datetime import datetime, timedelta
from typing import Any

import structlog
from pydantic import TypeAdapter, ValidationError

from bot.domain import Frozen
from bot.github.client import GitHubClient
from bot.github.transport import GitHubError
from bot.github.webhooks import HANDLED, WebhookEvent, parse_event

_PATH = "/app/hook/deliveries"
ORDER_TOLERANCE = timedelta(minutes=1)
"""How far out of order a slow attempt may be in the newest-first list."""
ACCEPTED_STATUS = 202
"""Our webhook's status code. Any other success may be a relay's, while we were down."""


class Attempt(Frozen):
    id: int
    guid: str
    event: str
    action: str | None = None
    delivered_at: datetime
    status_code: int
    status: str | None = None
    """GitHub's description of the result."""
    installation_id: int | None = None
    repository_id: int | None = None

    @property
    def is_from_ci(self) -> bool:
        return (self.event, self.action) in (("check_run", "completed"), ("status", None))


class _Request(Frozen):
    payload: dict[str, Any] | None = None


class _Details(Frozen):
    request: _Request


class Deliveries:
    def __init__(self, client: GitHubClient) -> None:
        self._client = client

    async def latest(self, count: int) -> list[Attempt]:
        """Return the latest `count` delivery attempts, newest first."""
        page = await self._client.request("GET", _PATH, params={"per_page": count})
        return TypeAdapter(list[Attempt]).validate_python(page.json())

    async def unanswered(self, since: datetime) -> list[Attempt]:
        """Return one attempt for each missed delivery that we may handle, oldest first.

        GitHub's own filter for failures would leave out deliveries that got no response at all.
        """
        attempts = []
        async for attempt in self._client.each(Attempt, _PATH):
            if attempt.delivered_at >= since:
                attempts.append(attempt)
            elif since - attempt.delivered_at > ORDER_TOLERANCE:
                break
        answered = {each.guid for each in attempts if each.status_code == ACCEPTED_STATUS}
        wanted = {
            each.guid: each
            for each in reversed(attempts)
            if each.guid not in answered and each.action in HANDLED.get(each.event, ())
        }
        return list(wanted.values())

    async def event(self, attempt: Attempt) -> WebhookEvent | None:
        """Fetch a delivery's event, or None if we ignore it or it can never be read."""
        try:
            details = await self._client.get(_Details, f"{_PATH}/{attempt.id}")
            return parse_event(attempt.event, details.request.payload or {})
        except (GitHubError, ValidationError) as error:
            if isinstance(error, GitHubError) and error.status != 404:
                raise
            log = structlog.get_logger()
            log.warning("could not read a delivery", delivery=attempt.guid, error=str(error))
            return None
