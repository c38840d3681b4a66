"""A webhook delivery that is being handled, and the actions available to its handlers."""

from dataclasses import dataclass
from typing import Any

from bot.github.api.repository import Repo
from bot.github.webhooks import WebhookEvent
from bot.service.context import Context
from bot.service.publish import outbox
from bot.store import InboxItem, Pull, Run


@dataclass(frozen=True)
class Delivery:
    id: str
    event: WebhookEvent
    context: Context
    repo: Repo

    async def runs(self, issue: int) -> list[Run]:
        return await self.context.store.runs.find(repository_id=self.repo.id, issue=issue)

    async def add_to_inbox(
        self, key: str, kind: str, issue: int, pull: Pull | None, **more: Any
    ) -> None:
        """Add an item to the issue's inbox, unless one with this key exists."""
        fields = {"id": f"{self.repo.id}/{key}", "repository_id": self.repo.id, "kind": kind}
        where = {"delivery": self.id, "issue": issue, "pull": pull and pull.number}
        await self.context.store.inbox.add(InboxItem.model_validate(fields | where | more))

    async def answer(self, number: int, key: str, text: str) -> None:
        """Post a comment through the outbox."""
        place = self.event.installation.id, self.event.repository, number
        await outbox.send(self.context, outbox.compose(*place, f"answer {key}", text))

    async def stop(self, run: Run, why: str) -> bool:
        return await self.context.store.stop(run, why)
