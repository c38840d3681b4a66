"""A writer's request, as the handlers of slash commands are given it."""

from dataclasses import dataclass
from datetime import datetime

from bot.domain import Claim, Post
from bot.github.api.pulls import Pulls
from bot.github.client import brief_best_effort, is_later, read_until
from bot.github.commands import CommandLine
from bot.github.models import Issue, PullRequest
from bot.github.webhooks import CommentEvent
from bot.service.context import Delivery
from bot.service.decide import has_active_run, refusal
from bot.store import ItemKind, JobKind, Pull, Run


@dataclass(frozen=True)
class CommandRequest:
    """A writer's comment, which may hold a command."""

    delivery: Delivery
    line: CommandLine | None
    key: str
    posts: tuple[Post, ...]
    """Any comments that the writer linked to, then the writer's own."""
    at: datetime | None
    issue: int
    pull: Pull | None
    """The pull request of ours on which it was posted, if any."""
    commit: str | None = None
    """The commit that it is about, if it comes from a button or a review."""
    other_pull: Issue | None = None
    """Someone else's pull request as the writer saw it, if it was posted on one."""
    argument: str = ""
    claim: Claim | None = None
    """The claim that the command names."""

    async def to_inbox(self, kind: ItemKind | JobKind, runs: list[Run]) -> str | None:
        """Add the request to the issue's inbox, or return why it is refused."""
        if reply := refusal(kind, self.at, runs):
            return reply
        is_active = has_active_run(runs)
        await self.delivery.add_to_inbox(
            self.key,
            kind,
            self.issue,
            self.pull,
            posts=self.posts,
            at=self.at,
            claim=self.claim,
            commit=self.commit if self.pull else None,
            meant_for_run=is_active,
        )
        if self.line or is_active:
            await self.acknowledge()
        return None

    async def read_other_pull(self) -> PullRequest:
        """Read `other_pull` as it is now. A stale read may lack a merge that the writer saw."""
        told = self.other_pull
        assert told
        return await read_until(
            lambda: Pulls(self.delivery.repo).get(told.number),
            lambda now: now.state == told.state or is_later(now.updated_at, told.updated_at),
        )

    async def acknowledge(self) -> None:
        """React to the comment, if the request is one."""
        if isinstance(event := self.delivery.event, CommentEvent):
            with brief_best_effort("react"):
                await self.delivery.repo.react_to_comment(event.comment.id)
