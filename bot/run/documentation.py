"""Fetching the pages that the config lists and that writers link, once each in a run."""

import asyncio
import re
from collections.abc import Sequence

from bot.domain import Attachment, Task
from bot.domain.events import PagesFetched
from bot.limits import LeftOut
from bot.pages import PageFetcher, addresses_in
from bot.store import RunContext
from bot.text import printable

MOST_PAGES = 20


class Documentation:
    """Fetches a run's pages into its journal, as its posts arrive."""

    def __init__(
        self, fetcher: PageFetcher | None, run_context: RunContext, task: Task, origin: str
    ) -> None:
        self._fetcher = fetcher
        self._journal = run_context.journal
        self._redact = run_context.redact
        self._task = task
        self._origin = origin
        self._posts_read = 0

    async def fetch_new(self, listed: Sequence[str]) -> None:
        """Record the pages that the run has not yet tried. `listed` holds the config's."""
        posts = [*self._task.posts, *self._journal.view.later_posts]
        new, self._posts_read = posts[self._posts_read :], len(posts)
        if not (fetcher := self._fetcher) or not new:
            return
        linked = (x for post in new if post.role == "writer" for x in addresses_in(post.text))
        wanted = dict.fromkeys([*listed, *(x for x in linked if fetcher.is_page(x, self._origin))])
        tried = [url for event in self._journal.view.all(PagesFetched) for url in event.urls]
        if not (links := [link for link in wanted if self._shown(link) not in tried]):
            return
        room = max(MOST_PAGES - len(tried), 0)
        results = await asyncio.gather(*(self._fetch(fetcher, link) for link in links[:room]))
        too_many = LeftOut(f"only {MOST_PAGES} pages are read")
        results += (self._left_out(link, too_many) for link in links[room:])
        await self._journal.append(
            PagesFetched(
                urls=tuple(map(self._shown, links)),
                pages=tuple(each for each in results if isinstance(each, Attachment)),
                left_out=tuple(each for each in results if isinstance(each, str)),
            )
        )

    async def _fetch(self, fetcher: PageFetcher, link: str) -> Attachment | str:
        try:
            page = await fetcher.fetch(link)
        except LeftOut as why:
            return self._left_out(link, why)
        return page.model_copy(update={"url": self._shown(link)})

    def _left_out(self, link: str, why: LeftOut) -> str:
        return printable(why.naming(f"the page {self._shown(link)}"))

    def _shown(self, link: str) -> str:
        """Return the address without a login or a secret, to be stored and repeated."""
        return self._redact(printable(re.sub(r"//[^/]*@", "//", link, count=1)))
