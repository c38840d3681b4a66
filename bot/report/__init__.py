"""Text for people, as pure functions of a run: on GitHub, on web pages and in a terminal."""

from bot.report.github.comments import (
    bare_ending,
    ending,
    not_allowed,
    paused,
    progress,
    status,
    thread_reply,
)
from bot.report.github.commits import commit_messages, title
from bot.report.github.description import Description, PullState, Round, description
from bot.report.markdown import LIMIT

__all__ = [
    "LIMIT",
    "Description",
    "PullState",
    "Round",
    "bare_ending",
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
