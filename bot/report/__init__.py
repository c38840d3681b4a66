"""Every word that Reprobot says on GitHub, as pure functions of a run."""

from bot.report.comments import (
    bare_ending,
    ending,
    not_allowed,
    paused,
    progress,
    status,
    thread_reply,
)
from bot.report.commits import commit_messages, title
from bot.report.markup import LIMIT
from bot.report.pull_request import Description, check_run, description

__all__ = [
    "LIMIT",
    "Description",
    "bare_ending",
    "check_run",
    "commit_messages",
    "description",
    "ending",
    "not_allowed",
    "paused",
    "progress",
    "status",
    "thread_reply",
    "title",
]
