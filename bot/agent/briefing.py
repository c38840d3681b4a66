"""The code map in the model's first prompt, which shows where the issue probably lies."""

import structlog

from bot.codemap import Index, history, rank
from bot.codemap.embeddings import Embedder
from bot.codemap.lookup import overview
from bot.domain import Task
from bot.git import Mirror

log = structlog.get_logger()


async def code_map(mirror: Mirror, commit: str, task: Task, meaning: Embedder | None = None) -> str:
    """Return an overview of the likeliest files, or "" on an error: the run can do without it."""
    text = "\n\n".join(post.text for post in task.posts)
    try:
        index = await Index.of(mirror, commit)
        ranking = await rank(index, task.title, text, await history.recent(mirror, commit), meaning)
        return await overview(index, ranking, task.title, text)
    except Exception:
        log.exception("the code map could not be drawn")
        return ""
