"""Pure rules that say, from an issue's runs, what a command or an inbox item leads to."""

from collections.abc import Sequence
from datetime import datetime
from enum import Enum, auto

from bot.report.github import answers
from bot.service.jobs import job_of
from bot.store import InboxItem, ItemKind, JobKind, Run, RunState


class Action(Enum):
    IGNORE = auto()
    DEFER = auto()
    """Leave the item in the inbox until the run has stopped waiting."""
    RESUME = auto()
    RESUME_IF_ANSWERED = auto()
    """Resume the run if the review replies in one of its threads."""
    REDO = auto()
    """Start the last run's job again, from the branch's current head."""
    RELEASE_CI = auto()


Decision = Action | JobKind
"""An action, or the kind of job to start."""


def decide(item: InboxItem, last: Run, reported: Run | None = None) -> Decision:
    """Choose what to do with an inbox item, once its issue has no unfinished run.

    `last` is the newest run that a writer can talk to, and `reported` the newest with a comment.
    """
    match item.kind:
        case JobKind.REVISE if last.state is RunState.AWAITING_ANSWER:
            return Action.RESUME_IF_ANSWERED
        case JobKind.CLAIM if not last.pull and last.state is not RunState.AWAITING_APPROVAL:
            return Action.RESUME
        case JobKind():
            return Action.DEFER if last.state.is_waiting else item.kind
        case ItemKind.PUSH:
            return JobKind.PROVE
        case ItemKind.RELEASE_CI:
            return Action.RELEASE_CI
        case ItemKind.APPROVE:
            return Action.RESUME if _can_approve(last, item.at) else Action.IGNORE
        case ItemKind.RETRY:
            return _on_retry(last, reported or last)
        case ItemKind.COMMENT:
            return _on_comment(item, last)
        case ItemKind.INSTRUCTION:
            return _on_instruction(item, last)


def _can_approve(run: Run, at: datetime | None) -> bool:
    # An approval sent ahead of the request would approve what nobody has seen.
    return run.state is RunState.AWAITING_APPROVAL and run.had_asked_by(at)


def _on_retry(last: Run, reported: Run) -> Decision:
    if not job_of(reported).needs_model and reported.outcome != "unproved":
        return JobKind.PROVE  # a writer has settled the draft, so the model has nothing to add
    if last.reason and last.reason.code == "conflict" and not job_of(last).is_on_issue:
        return Action.REDO
    if last.state is RunState.SUCCEEDED and last.job_kind is not JobKind.REPRODUCE:
        return JobKind.PROVE
    return Action.IGNORE if last.state is RunState.AWAITING_APPROVAL else Action.RESUME


def _on_comment(item: InboxItem, last: Run) -> Decision:
    if last.state is RunState.AWAITING_ANSWER:
        # A comment from before the question cannot answer it. It is passed on with the answer.
        return Action.RESUME if last.had_asked_by(item.at) else Action.IGNORE
    came_too_late = item.meant_for_run and last.state is RunState.SUCCEEDED
    return JobKind.REVISE if came_too_late else Action.IGNORE


def _on_instruction(item: InboxItem, last: Run) -> Decision:
    if last.state.is_waiting:
        return Action.RESUME
    fell_short = last.outcome in ("stopped", "failed", "not_reproduced")
    if last.pull and not (fell_short and job_of(last).is_on_issue):
        return JobKind.REVISE
    return Action.IGNORE if item.meant_for_run and last.outcome == "stopped" else Action.RESUME


def explain(item: InboxItem, last: Run) -> str:
    """Return the reply that explains why a command is ignored or deferred."""
    match item.kind:
        case ItemKind.APPROVE:
            return answers.NOTHING_TO_APPROVE
        case ItemKind.RETRY:
            return answers.APPROVAL_COMES_FIRST
        case ItemKind.INSTRUCTION:
            return answers.STOPPED_BEFORE_READING
    is_approval = last.state is RunState.AWAITING_APPROVAL
    return answers.AFTER_THE_APPROVAL if is_approval else answers.AFTER_THE_ANSWER


def refusal(kind: ItemKind | JobKind, at: datetime | None, runs: Sequence[Run]) -> str | None:
    """Return the reply to a command that is refused at once, or None if it goes to the inbox."""
    last = latest_run(runs)
    match kind:
        case ItemKind.RETRY if has_active_run(runs):
            return answers.ALREADY_RUNNING
        case ItemKind.APPROVE if not (last and _can_approve(last, at)):
            return answers.NOTHING_TO_APPROVE
        case JobKind.CLAIM:
            return None
        case JobKind() | ItemKind.RELEASE_CI if not (last and last.pull):
            return answers.NO_PULL_REQUEST
    return None


def starts_new_run(runs: Sequence[Run], *, afresh: bool, is_pull_closed: bool) -> bool:
    """Check whether a command on an issue starts a run, as there is no work to go on with.

    A command that asks to start `afresh` also replaces a run that ended without a pull request.
    """
    if not (runs := _without_past_reproductions(runs)):
        return True
    if runs[-1].pull:
        return is_pull_closed and not has_active_run(runs)
    return afresh and runs[-1].state.has_ended


def latest_run(runs: Sequence[Run]) -> Run | None:
    """Return the newest run that a writer can talk to. One that waits for them comes first."""
    talking = _with_model(runs)
    return next(reversed([run for run in talking if run.state.is_waiting] or talking), None)


def latest_reported(runs: Sequence[Run]) -> Run | None:
    """Return the newest run that has a status comment."""
    return next((run for run in reversed(runs) if not job_of(run).is_quiet), None)


def has_active_run(runs: Sequence[Run]) -> bool:
    """Check whether a run that a writer can talk to is queued or running."""
    return any(not run.finished for run in _with_model(runs))


def expects_comments(runs: Sequence[Run]) -> bool:
    """Check whether a writer's comment with no command has a run to go to."""
    return any(not run.state.has_ended for run in _with_model(runs))


def is_replaced(run: Run, runs: Sequence[Run]) -> bool:
    """Check whether a newer run has taken over the comment that this one shares."""
    same_job = (each for each in runs if each.job_kind is run.job_kind)
    return job_of(run).shares_comment and any(each.position > run.position for each in same_job)


def _with_model(runs: Sequence[Run]) -> list[Run]:
    return [run for run in _without_past_reproductions(runs) if job_of(run).needs_model]


def _without_past_reproductions(runs: Sequence[Run]) -> Sequence[Run]:
    """Drop the ended reproductions if there is a pull request, which a later one would hide."""
    if not any(run.pull for run in runs):
        return runs
    return [run for run in runs if run.job_kind is not JobKind.REPRODUCE or not run.state.has_ended]
