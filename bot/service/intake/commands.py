"""Handling a writer's comment or command: at once if it needs no run, else through the inbox."""

from dataclasses import dataclass
from datetime import datetime

from bot import report
from bot.domain import Note, Post
from bot.github.api.pulls import Pulls
from bot.github.client.client import brief_best_effort
from bot.github.commands import SlashCommand
from bot.github.webhooks import CommentEvent
from bot.report.github import answers
from bot.service import notes
from bot.service.context import task_of
from bot.service.decide import latest_run
from bot.service.intake import admit
from bot.service.intake.delivery import Delivery
from bot.service.logs import log_url
from bot.store import Pull, Run


@dataclass(frozen=True)
class CommandRequest:
    key: str
    command: SlashCommand | None
    posts: tuple[Post, ...]
    at: datetime | None
    issue: int
    pull: Pull | None
    """The pull request on which it was posted, or None if it was posted on the issue."""


async def handle_command(delivery: Delivery, request: CommandRequest) -> None:
    runs = await delivery.runs(request.issue)
    runs = [run for run in runs if not request.pull or run.pull == request.pull.number]
    if answer := await _dispatch(delivery, request, runs):
        number = request.pull.number if request.pull else request.issue
        await delivery.answer(number, request.key, answer)


async def _dispatch(delivery: Delivery, request: CommandRequest, runs: list[Run]) -> str | None:
    command = request.command or SlashCommand("comment")
    on_issue = not request.pull
    match command:
        case SlashCommand("help") | SlashCommand("remember" | "base" | "forget", ""):
            return answers.HELP
        case SlashCommand("notes" | "remember" | "forget"):
            return await _handle_notes_command(delivery, command, request.posts[-1])
        case SlashCommand("stop"):
            why = f"{request.posts[-1].author} asked it to stop."
            stopped = {run.purpose for run in runs if await delivery.stop(run, why)}
            if stopped == {"proof"}:  # a proof run has no status comment to show the stop
                return answers.PROOF_STOPPED
            return None if stopped else answers.NOTHING_TO_STOP
        case SlashCommand("base", branch):
            return await _start(delivery, request, branch)
        case SlashCommand("start") if on_issue and await _can_start_run(delivery, runs):
            return await _start(delivery, request, None)
        case SlashCommand("start" | "status"):
            return await _status(delivery, runs)
        case SlashCommand("retry" | "instruction") if on_issue and await _needs_new_run(
            delivery, runs
        ):
            return await _start(delivery, request, runs[-1].into if runs else None)
    return await _add_to_inbox(
        delivery, request, "release" if command.verb == "ci" else command.verb, runs
    )


async def _handle_notes_command(delivery: Delivery, command: SlashCommand, said: Post) -> str:
    context, repository = delivery.context, delivery.repo.id
    match command:
        case SlashCommand("remember", text):
            note = Note(text=text, author=said.author, url=said.url)
            return answers.remembered(await notes.keep(context, repository, note))
        case SlashCommand("forget", number):
            return answers.forgotten(number, await notes.forget(context, repository, int(number)))
    return answers.notes(await notes.numbered(context, repository), context.redact)


def _has_active_run(runs: list[Run]) -> bool:
    return any(not run.finished and run.purpose != "proof" for run in runs)


async def _can_start_run(delivery: Delivery, runs: list[Run]) -> bool:
    """Check whether a new run can start: nothing is running, waiting or open as a pull request."""
    if runs and not runs[-1].pull:
        return runs[-1].finished and runs[-1].outcome != "waiting"
    return await _needs_new_run(delivery, runs)


async def _needs_new_run(delivery: Delivery, runs: list[Run]) -> bool:
    """Check whether there is nothing to continue: no run, or only a closed pull request."""
    if not runs or _has_active_run(runs) or not runs[-1].pull:
        return not runs
    return (await Pulls(delivery.repo).get(runs[-1].pull)).state == "closed"


async def _start(delivery: Delivery, request: CommandRequest, into: str | None) -> str | None:
    event, repo = delivery.event, delivery.repo
    if request.pull or not isinstance(event, CommentEvent):
        return answers.BASE_IS_FOR_ISSUES
    if event.issue.state == "closed":
        return answers.ISSUE_IS_CLOSED
    if into and not await repo.branch_head(into):
        return answers.no_such_branch(into)
    for run in await delivery.runs(request.issue):
        if run.purpose == "issue" and run.answers != (request.key,):
            await delivery.stop(run, f"{event.sender.login} chose another base.")
    label = await admit.read_label(repo)
    await admit.start(delivery, event.issue, request.key, event.comment.created_at, label, into)
    return None


async def _add_to_inbox(
    delivery: Delivery, request: CommandRequest, kind: str, runs: list[Run]
) -> str | None:
    last = latest_run(runs)
    if kind == "retry" and _has_active_run(runs):
        return answers.ALREADY_RUNNING
    # An approval sent ahead of the request would approve what nobody has seen.
    if kind == "approve" and not (
        last and last.awaits_approval and last.could_be_answered_at(request.at)
    ):
        return answers.NOTHING_TO_APPROVE
    if kind in ("update", "release") and not (last and last.pull):
        return answers.NO_PULL_REQUEST
    await delivery.add_to_inbox(
        request.key,
        kind,
        request.issue,
        request.pull,
        posts=request.posts,
        at=request.at,
        meant_for_run=_has_active_run(runs),
    )
    if isinstance(delivery.event, CommentEvent) and (request.command or _has_active_run(runs)):
        with brief_best_effort("react"):
            await delivery.repo.react_to_comment(delivery.event.comment.id)
    return None


async def _status(delivery: Delivery, runs: list[Run]) -> str:
    run = next((run for run in runs if not run.finished), None) or latest_run(runs)
    if not run:
        return answers.NO_RUN
    journal = await delivery.context.journal_of(run.id)
    return report.status(
        task_of(journal),
        journal.events,
        finished=run.finished,
        redact=delivery.context.redact,
        log_url=log_url(delivery.context.settings, run),
    )
