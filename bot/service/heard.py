"""What a run has been told, so that nothing is told to it twice."""

from bot.events import Heard
from bot.service.context import task_of
from bot.store import Cue, Journal


def has_heard(journal: Journal, cue: Cue) -> bool:
    return any(heard.key == cue.id for heard in journal.all(Heard))


def known_urls(journal: Journal) -> set[str]:
    """Of the posts in its task, and those that it has heard since."""
    since = (post for heard in journal.all(Heard) for post in heard.posts)
    return {post.url for post in (*task_of(journal).posts, *since)}
