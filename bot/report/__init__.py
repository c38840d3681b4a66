"""Every word that Reprobot says on GitHub, as pure functions of a run."""

from bot.report.commits import commit_messages, title
from bot.report.markup import LIMIT
from bot.report.pull_request import Description, description
from bot.report.status import ending, not_allowed, progress

__all__ = [
    "LIMIT",
    "Description",
    "commit_messages",
    "description",
    "ending",
    "not_allowed",
    "progress",
    "title",
]
