"""Finding the messages that a run already has, so that none is delivered twice."""

from bot.domain.events import MaintainerMessage
from bot.service.context import task_of
from bot.store import InboxItem, Journal


def has_message(journal: Journal, item: InboxItem) -> bool:
    return any(heard.key == item.id for heard in journal.all(MaintainerMessage))


def known_urls(journal: Journal) -> set[str]:
    """Return the URLs of the posts in the run's task and in later maintainer messages."""
    since = (post for heard in journal.all(MaintainerMessage) for post in heard.posts)
    return {post.url for post in (*task_of(journal).posts, *since)}
