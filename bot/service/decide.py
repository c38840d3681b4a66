"""Pure rules that choose the action for an inbox item, once its issue has no unfinished run."""

from collections.abc import Sequence
from typing import Literal

from bot.report.github import answers
from bot.store import InboxItem, Run

Action = Literal[
    "nothing",
    "later",
    "resume",
    "answer",
    "revise",
    "redo",
    "review",
    "repair",
    "update",
    "prove",
    "release",
]
_SUCCESSES = ("proved", "checked", "answered")


def latest_run(runs: Sequence[Run]) -> Run | None:
    """Return the newest run, ignoring those that only prove the pull request again."""
    return next((run for run in reversed(runs) if run.purpose != "proof"), None)


def decide(item: InboxItem, last: Run) -> Action:
    match item.kind:
        case "release":
            return "release"
        case "review":
            if last.outcome == "waiting":
                return "later" if last.awaits_approval else "answer"
            return "review"
        case "checks" | "update" if last.outcome == "waiting":
            return "later"
        case "checks":
            return "repair"
        case "push":
            return "prove"
        case "update":
            return "update"
        case "approve":
            in_time = last.awaits_approval and last.could_be_answered_at(item.at)
            return "resume" if in_time else "nothing"
        case "retry":
            return _on_retry(last)
    return _on_comment_or_instruction(item, last)


def explain(item: InboxItem, last: Run) -> str:
    """Return the reply that explains why a command is ignored or deferred."""
    if item.kind == "approve":
        return answers.NOTHING_TO_APPROVE
    if item.kind == "retry":
        return answers.APPROVAL_COMES_FIRST
    if item.kind == "instruction":
        return answers.STOPPED_BEFORE_READING
    return answers.AFTER_THE_APPROVAL if last.awaits_approval else answers.AFTER_THE_ANSWER


def _on_retry(last: Run) -> Action:
    if last.reason and last.reason.code == "conflict" and last.purpose != "issue":
        return "redo"
    if last.outcome in _SUCCESSES:
        return "prove"
    return "nothing" if last.awaits_approval else "resume"


def _on_comment_or_instruction(item: InboxItem, last: Run) -> Action:
    if last.outcome == "waiting" and not last.awaits_approval:
        # A comment from before the question cannot answer it. It is passed on with the answer.
        is_answer = item.kind == "instruction" or last.could_be_answered_at(item.at)
        return "resume" if is_answer else "nothing"
    if item.kind == "comment":
        came_too_late = item.meant_for_run and last.outcome in _SUCCESSES
        return "revise" if came_too_late else "nothing"
    is_unfinished = last.outcome in ("waiting", "stopped", "failed", "not_reproduced")
    if last.pull and not (is_unfinished and (last.purpose == "issue" or last.awaits_approval)):
        return "revise"
    return "nothing" if item.meant_for_run and last.outcome == "stopped" else "resume"
