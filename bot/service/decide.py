"""What a cue calls for, when no run is at work on its issue. Pure."""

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
    """The one that a person means. Proving someone's push again is only housekeeping."""
    return next((run for run in reversed(runs) if run.purpose != "proof"), None)


def decide(cue: InboxItem, last: Run) -> Action:
    match cue.kind:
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
            in_time = last.awaits_approval and last.could_be_answered_at(cue.at)
            return "resume" if in_time else "nothing"
        case "retry":
            return _on_retry(last)
    return _on_words(cue, last)


def explain(cue: InboxItem, last: Run) -> str:
    """Say why a command leads to nothing, or to nothing yet."""
    if cue.kind == "approve":
        return answers.NOTHING_TO_APPROVE
    if cue.kind == "retry":
        return answers.APPROVAL_COMES_FIRST
    if cue.kind == "instruction":
        return answers.STOPPED_BEFORE_HEARING
    return answers.AFTER_THE_APPROVAL if last.awaits_approval else answers.AFTER_THE_ANSWER


def _on_retry(last: Run) -> Action:
    if last.reason and last.reason.code == "conflict" and last.purpose != "issue":
        return "redo"
    if last.outcome in _SUCCESSES:
        return "prove"
    return "nothing" if last.awaits_approval else "resume"


def _on_words(cue: InboxItem, last: Run) -> Action:
    if last.outcome == "waiting" and not last.awaits_approval:
        # Words from before the question cannot be its answer; they go along with that.
        is_answer = cue.kind == "instruction" or last.could_be_answered_at(cue.at)
        return "resume" if is_answer else "nothing"
    if cue.kind == "comment":
        came_too_late = cue.meant_for_run and last.outcome in _SUCCESSES
        return "revise" if came_too_late else "nothing"
    is_unfinished = last.outcome in ("waiting", "stopped", "failed", "not_reproduced")
    if last.pull and not (is_unfinished and (last.purpose == "issue" or last.awaits_approval)):
        return "revise"
    return "nothing" if cue.meant_for_run and last.outcome == "stopped" else "resume"
