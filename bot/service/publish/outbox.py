"""The outbox of comments that must reach GitHub: each is stored, then retried until posted."""

import asyncio
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import structlog

from bot.github.api.repository import Repo, marked
from bot.github.client import briefly
from bot.github.models import Comment, Repository
from bot.github.transport import GitHubError, Locked, NoAccess
from bot.lease import LeaseLost
from bot.service.context import Context, Delivery
from bot.service.publish.locked import mark_locked
from bot.store import OutboxMessage

LONGEST_PAUSE = timedelta(minutes=1)
LONGEST_PAUSE_FOR_A_PERSON = timedelta(hours=1)
"""The longest retry delay when a person must unlock the conversation or restore access."""
KEPT = timedelta(days=30)

log = structlog.get_logger()


async def send(
    context: Context,
    installation: int,
    where: Repository,
    number: int,
    key: str,
    text: str,
    *,
    replaces: bool = False,
    fallback_key: str | None = None,
    asked_by: str | None = None,
) -> None:
    """Store a message, in place of any with its key, and make a first attempt to post it."""
    message = OutboxMessage(
        id=f"{where.id}/{number}/{key}",
        installation=installation,
        repository_id=where.id,
        repository=where.full_name,
        number=number,
        key=key,
        text=text,
        replaces=replaces,
        fallback_key=fallback_key,
        asked_by=asked_by,
    )
    outbox = context.store.outbox
    async with context.database.lock(f"outbox {message.id}"):
        if not await outbox.add(message):
            await outbox.change(message, **dict(message))
        await _attempt(context, message)


async def answer(delivery: Delivery, number: int, key: str, text: str) -> None:
    """Reply to a delivery with a comment on this issue or pull request."""
    place = delivery.event.installation.id, delivery.event.repository, number
    await send(delivery.context, *place, f"answer {key}", text)


async def send_due(context: Context) -> None:
    """Retry the stored messages that are due, in order within each conversation."""
    conversations: dict[tuple[int, int], list[OutboxMessage]] = defaultdict(list)
    for message in await context.store.outbox.find():
        conversations[message.repository_id, message.number].append(message)
    async with asyncio.TaskGroup() as group:
        few = asyncio.Semaphore(4)  # each holds a lock, and so a connection
        for messages in conversations.values():
            group.create_task(_send_in_order(context, messages, few))


async def send_now(context: Context, repository_id: int, number: int) -> None:
    """Retry a conversation's stored messages, whether or not they are due."""
    for message in await context.store.outbox.find(repository_id=repository_id):
        if message.number == number and not await _resend(context, message):
            return


async def _send_in_order(
    context: Context, messages: list[OutboxMessage], few: asyncio.Semaphore
) -> None:
    for listed in messages:
        if listed.not_before and listed.not_before > datetime.now(UTC):
            return
        async with few:
            if not await _resend(context, listed):
                return


async def _resend(context: Context, listed: OutboxMessage) -> bool:
    async with context.database.lock(f"outbox {listed.id}"):
        message = await context.store.outbox.newest(id=listed.id)
        return not message or await _attempt(context, message)


async def _attempt(context: Context, message: OutboxMessage) -> bool:
    """Try to post a stored message, and return whether it has left the outbox."""
    store, now = context.store, datetime.now(UTC)
    where = {"repository": message.repository, "issue": message.number}
    try:
        with briefly():
            comment = await _post(context, message)
    except LeaseLost:
        raise
    except Exception as error:  # no error here may fail the work that queued the comment
        age, needs_person = now - message.created_at, isinstance(error, NoAccess | Locked)
        is_final = isinstance(error, GitHubError) and not (error.is_transient or needs_person)
        if not is_final and age < KEPT:
            pause = min(age / 10, LONGEST_PAUSE_FOR_A_PERSON if needs_person else LONGEST_PAUSE)
            log.warning("a comment waits in the outbox", error=repr(error), **where)
            await store.outbox.change(message, not_before=now + pause)
            return False
        log.warning("a comment cannot be posted", error=repr(error), **where)
    else:
        for run in await store.runs.find(id=message.asked_by) if message.asked_by else ():
            asked_at = comment.updated_at if message.replaces else comment.created_at
            await store.runs.set_asked_at(run, asked_at)
    await store.outbox.remove(message)
    return True


async def _post(context: Context, message: OutboxMessage) -> Comment:
    where = Repository(id=message.repository_id, full_name=message.repository)
    repo = await context.app.repo(message.installation, where)
    try:
        return await repo.following_moves(lambda: _write(repo, message))
    except Locked:
        if not message.not_before:  # only the first time
            await mark_locked(repo, message.number)
        raise


async def _write(repo: Repo, message: OutboxMessage) -> Comment:
    comment = await repo.comment_once(message.number, message.key, message.text)
    if message.replaces and comment.body != marked(message.key, message.text):
        try:
            return await repo.edit_comment(comment, message.key, message.text)
        except GitHubError as error:
            if error.is_transient or not message.fallback_key:
                raise
            return await repo.comment_once(message.number, message.fallback_key, message.text)
    return comment
