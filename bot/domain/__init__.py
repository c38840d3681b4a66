"""The core data types of a run, from its task to its outcome."""

from bot.domain.base import Frozen
from bot.domain.outcome import Commits, Ending, Outcome, OutcomeKind, Plan, Response, Work
from bot.domain.proof import READY, REVIEW, Check, Finding, Proof, Reproducer, Tally, Verdict
from bot.domain.reasons import Reason
from bot.domain.task import FailedCheck, Image, Note, Post, Revision, Role, Suggestion, Task, Thread

__all__ = [
    "READY",
    "REVIEW",
    "Check",
    "Commits",
    "Ending",
    "FailedCheck",
    "Finding",
    "Frozen",
    "Image",
    "Note",
    "Outcome",
    "OutcomeKind",
    "Plan",
    "Post",
    "Proof",
    "Reason",
    "Reproducer",
    "Response",
    "Revision",
    "Role",
    "Suggestion",
    "Tally",
    "Task",
    "Thread",
    "Verdict",
    "Work",
]
