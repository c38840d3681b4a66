"""Catch-up: polling GitHub for the events whose webhook deliveries were missed.

Each one is queued like any delivery, so it never runs concurrently with the real one, if that
arrives.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import structlog

from bot.domain import Frozen
from bot.github.api.deliveries import Attempt
from bot.github.api.repository import Repo
from bot.github.models import GHOST, Installation, Issue, IssueEvent, Repository
from bot.github.transport import best_effort
from bot.github.webhooks import CheckEvent, IssuesEvent
from bot.service.context import Context
from bot.service.intake.admit import has_run, jobs_by_label
from bot.service.intake.config import read_label
from bot.service.intake.labels import allows_background_work, create_labels
from bot.service.stopping import stop_runs_without_access
from bot.service.stored_runs import cause_of
from bot.service.workers.queue import Queue

FURTHEST_BACK = timedelta(days=3)
OVERLAP = timedelta(minutes=15)
"""How far each poll overlaps the last, since GitHub's lists lag and its clock differs from ours."""
REPOSITORIES_A_ROUND = 50
"""Repositories polled per installation and round, to use little of its hourly rate limit."""
SECONDS_AN_INSTALLATION = 120
"""The timeout per installation, so that one that is rate limited does not block the rest."""

log = structlog.get_logger()


class PollState(Frozen):
    """The state of the last poll of one of GitHub's lists."""

    at: datetime
    seen: frozenset[str] = frozenset()
    """The entries already handled, which the next, overlapping poll need not fetch again."""
    turn: int = 0


class PollStates(Frozen):
    by_list: dict[str, PollState]


async def first_start(context: Context) -> datetime:
    """Return when the service first started, storing the time on the first call.

    Catch-up ignores anything earlier, so call this before accepting deliveries.
    """
    values = context.store.values
    if not (first := await values.get("catch-up began")):
        first = datetime.now(UTC).replace(microsecond=0).isoformat()
        await values.put("catch-up began", first)
    return datetime.fromisoformat(first)


async def catch_up(context: Context, queue: Queue) -> None:
    now = datetime.now(UTC).replace(microsecond=0)
    earliest = max(await first_start(context), now - FURTHEST_BACK)
    this = _Round(context, queue, now, earliest)
    with best_effort("catch up with deliveries"):
        await this.replay_deliveries()
    await stop_runs_without_access(context)
    listed: dict[int, list[Repository]] = {}
    for installation in await context.app.installations():
        if await allows_background_work(context, installation):
            with best_effort(f"catch up with {installation.login}"), suppress(TimeoutError):
                async with asyncio.timeout(SECONDS_AN_INSTALLATION):
                    listed[installation.id] = await context.app.repositories(installation.id)
                    await this.find_labellings(installation, listed[installation.id])
    for installation_id, repositories in listed.items():  # last, since no run waits for a label
        await create_labels(context, installation_id, repositories)


@dataclass(frozen=True)
class _Round:
    context: Context
    queue: Queue
    now: datetime
    earliest: datetime

    async def replay_deliveries(self) -> None:
        deliveries = self.context.app.deliveries
        last = (await self._load_state("deliveries")).get("") or PollState(at=self.earliest)
        attempts = await deliveries.unanswered(self._since(last))
        guids = frozenset(attempt.guid for attempt in attempts)
        missing = await self.queue.not_stored(guids - last.seen)
        missed = [attempt for attempt in attempts if attempt.guid in missing]
        for attempt in missed:
            if not attempt.is_from_ci and (event := await deliveries.event(attempt)):
                await self.queue.accept(attempt.guid, event)
                log.info("caught up with a delivery", delivery=attempt.guid, name=attempt.event)
        for attempt in {each.repository_id: each for each in missed if each.is_from_ci}.values():
            await self._queue_check_events(attempt)
        await self._save_state("deliveries", {"": PollState(at=self.now, seen=guids)})

    async def _queue_check_events(self, missed: Attempt) -> None:
        """Queue a check event for each of our open pull requests in the delivery's repository.

        Fetching CI's deliveries would take a request for each, and most are about other commits.
        """
        store, where = self.context.store, {"repository_id": missed.repository_id}
        for pull in await store.pulls.find(**where, state="open"):
            if run := await store.runs.newest(**where, issue=pull.issue):
                event = CheckEvent.model_validate(
                    {
                        "name": missed.event,
                        "installation": {"id": missed.installation_id or run.installation},
                        "repository": self.context.repository_of(run),
                        "sender": GHOST,
                        "sha": pull.head,
                        "failed": True,  # any missed check may have failed
                    }
                )
                await self.queue.accept(f"{missed.guid}-{pull.number}", event)
                log.info("caught up with CI", delivery=missed.guid, pull=pull.number)

    async def find_labellings(self, installation: Installation, listed: list[Repository]) -> None:
        """Queue the missed label events in the repositories that were polled least recently."""
        known = await self._load_state(str(installation.id))
        looks = {str(r.id): known.get(str(r.id)) or PollState(at=self.earliest) for r in listed}
        busy = [each for each in listed if each.open_issues_count != 0 and not each.archived]
        busy.sort(key=lambda each: looks[str(each.id)].turn)
        turn = max((look.turn for look in looks.values()), default=0) + 1
        try:
            for repository in busy[:REPOSITORIES_A_ROUND]:
                key = str(repository.id)
                looks[key] = looks[key].model_copy(update={"turn": turn})  # even if it fails
                with best_effort(f"catch up with {repository.full_name}"):
                    looks[key] = await self._poll_repository(installation, repository, looks[key])
        finally:
            await self._save_state(str(installation.id), looks)

    async def _poll_repository(
        self, installation: Installation, where: Repository, last: PollState
    ) -> PollState:
        repo = await self.context.app.repo(installation.id, where, write=False)
        since = max(self._since(last), installation.created_at)
        issues = {
            f"{i.number} {i.updated_at}": i for i in await repo.open_issues(since) if i.labels
        }
        seen = set(last.seen & issues.keys())
        triggers = jobs_by_label(await read_label(repo)) if issues.keys() - seen else {}
        for version, issue in issues.items():
            if version not in seen and (labels := [*filter(issue.has_label, triggers)]):
                events = await repo.events(issue.number)
                if not all(any(event.applies(label) for event in events) for label in labels):
                    continue  # not listed yet
                for labelling in (_active_labelling(events, label) for label in labels):
                    if labelling and labelling.created_at >= since:
                        await self._queue_label_event(installation, where, repo, issue, labelling)
            seen.add(version)
        return PollState(at=self.now, seen=frozenset(seen), turn=last.turn)

    async def _queue_label_event(
        self,
        installation: Installation,
        where: Repository,
        repo: Repo,
        issue: Issue,
        labelling: IssueEvent,
    ) -> None:
        if labelling.actor.is_bot or await has_run(self.context, repo, labelling):
            return
        event = IssuesEvent.model_validate(
            {
                "name": "issues",
                "action": "labeled",
                "installation": {"id": installation.id},
                "repository": where,
                "sender": labelling.actor,
                # How many comments the labeller saw is lost, so none from that second is trusted.
                "issue": issue.model_copy(update={"comments": 0}),
                "label": labelling.label,
                "found_labelling": labelling.id,
            }
        )
        delivery = f"{where.id}-{cause_of(labelling)}"
        await self.queue.accept(delivery, event)
        log.info("caught up with a label", delivery=delivery, issue=issue.number)

    def _since(self, last: PollState) -> datetime:
        return max(self.earliest, last.at - OVERLAP)

    async def _load_state(self, name: str) -> dict[str, PollState]:
        stored = await self.context.store.values.get(f"catch-up {name}")
        return PollStates.model_validate_json(stored).by_list if stored else {}

    async def _save_state(self, name: str, looks: dict[str, PollState]) -> None:
        await self.context.store.values.put(
            f"catch-up {name}", PollStates(by_list=looks).model_dump_json()
        )


def _active_labelling(events: list[IssueEvent], label: str) -> IssueEvent | None:
    """Return the last event that added the label, unless the issue has been reopened since.

    Closing an issue ends a labelling's effect, and reopening it starts nothing.
    """
    last = [event for event in events if event.applies(label) or event.event == "reopened"][-1]
    return last if last.applies(label) else None
