"""Re-run and the buttons on our check run, which stand for slash commands."""

import structlog

from bot.domain import Post
from bot.github.webhooks import PressEvent
from bot.report.github import answers
from bot.report.github.check_run import RELEASE_CI, RETRY
from bot.service.context import Delivery
from bot.service.intake import commands
from bot.service.intake.request import CommandRequest
from bot.service.publish import outbox
from bot.store import Pull

_COMMANDS = {
    None: commands.PROVE,
    RELEASE_CI.identifier: commands.RELEASE_CI,
    RETRY.identifier: commands.RETRY,
}

log = structlog.get_logger()


async def on_press(delivery: Delivery, event: PressEvent, pull: Pull) -> None:
    """Handle a writer's press as the command that it stands for, if it is on the latest commit."""
    repo, command = delivery.repo, await _pressed(delivery, event)
    if not command:
        return
    prefix = f"press-{command.verb}-{event.sha}-"
    key = prefix + delivery.id
    items = await delivery.context.store.inbox.find(repository_id=repo.id, issue=pull.issue)
    # A double click is two deliveries, and the first may already have started a run.
    busy = {run.delivery for run in await delivery.runs(pull.issue) if not run.finished}
    same = [each for each in items if each.key.startswith(prefix)]
    if any(each.key == key or not each.taken or each.delivery in busy for each in same):
        return
    if await repo.branch_head(pull.branch) not in (event.sha, None):
        # Above all, CI must not be released for a commit that the writer was not looking at.
        await outbox.answer(delivery, pull.number, key, answers.check_is_outdated(event.sha))
        return
    request = CommandRequest(
        delivery, None, key, _as_posts(event, command), None, pull.issue, pull, event.sha
    )
    await commands.handle_command(request, command)


async def on_other_press(delivery: Delivery, event: PressEvent, number: int) -> None:
    """Handle a writer's press on the check of someone else's pull request."""
    if command := await _pressed(delivery, event):
        key, posts = f"press-{delivery.id}", _as_posts(event, command)
        theirs = await delivery.repo.issue(number)
        request = CommandRequest(delivery, None, key, posts, None, number, None, event.sha, theirs)
        await commands.handle_command(request, command)


async def _pressed(delivery: Delivery, event: PressEvent) -> commands.SlashCommand | None:
    """Return the command that a press stands for, if it is a writer's and the check is ours."""
    repo, command = delivery.repo, _COMMANDS.get(event.button)
    if not command or f"{event.app}[bot]" != repo.me.login:
        return None
    if await repo.role(event.sender) != "writer":
        log.info("ignored: the press is not a writer's", sender=event.sender.login)
        return None
    return command


def _as_posts(event: PressEvent, command: commands.SlashCommand) -> tuple[Post, ...]:
    text = f"/agent {command.verb}"
    return (Post(author=event.sender.login, role="writer", text=text, url=event.url),)
