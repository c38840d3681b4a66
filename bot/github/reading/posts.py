"""Reading a post as the model gets it: its visible text, its uploads and what it links."""

from datetime import datetime

from bot.domain import Post
from bot.github.api.repository import Repo
from bot.github.models import Comment, Issue, ReviewComment, User
from bot.github.reading.edits import histories
from bot.github.reading.linked import LinkFollower
from bot.github.reading.links import CiLink, FileLink, IssueLink, links_in, parse_link
from bot.github.reading.uploads import UploadFetcher
from bot.github.transport import best_effort
from bot.github.visible import visible
from bot.pages.links import without_quotations


class PostReader:
    """A reader for several posts, which share its limits. Those read first come first."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._uploads = UploadFetcher(repo.client)
        self._links = LinkFollower(repo, self._uploads)

    async def issue(self, issue: Issue, when: datetime) -> Post:
        """Read the body of an issue that was labelled at `when`, with any parent issue."""
        resource = f"issues/{issue.number}"
        post = await self._with_uploads(issue.user, issue.body, "", resource)
        post = await self._links.add_parent(post, issue, when)
        return await self._with_links(post, resource, issue.html_url, latest=when)

    async def comment(self, comment: Comment) -> Post:
        kind = "pulls" if isinstance(comment, ReviewComment) else "issues"
        resource = f"{kind}/comments/{comment.id}"
        post = await self._with_uploads(comment.user, comment.body, comment.html_url, resource)
        return await self._with_links(post, resource, post.url, latest=comment.updated_at)

    async def post(self, author: User, body: str, url: str, resource: str) -> Post:
        """Read any other post, such as a review. `resource` is its path within the repository."""
        post = await self._with_uploads(author, body, url, resource)
        return await self._with_links(post, resource, url, latest=None)

    async def _with_uploads(self, author: User, body: str, url: str, resource: str) -> Post:
        post = await bare_post(self._repo, author, body, url)
        return await self._uploads.add_to(post, f"{self._repo.path}/{resource}")

    async def _with_links(
        self, post: Post, resource: str, url: str, latest: datetime | None
    ) -> Post:
        """Follow a writer's links. `latest` is a time by which the post had this text."""
        if post.role != "writer" or not (links := self._outward_links(post.text, url)):
            return post
        client = self._repo.client
        with best_effort("find when a post was written"):
            node = (await client.request("GET", f"{self._repo.path}/{resource}")).json()["node_id"]
            [history] = await histories(client, [node])
            linked_at = min(history.changed_at, latest or history.changed_at)
            return await self._links.add_links(post, links, linked_at)
        left_out = (*post.left_out, "its links: GitHub did not return the post")
        return post.model_copy(update={"left_out": left_out})

    def _outward_links(self, text: str, url: str) -> list[IssueLink | CiLink]:
        """Return the links of the post at `url`, except those within its own conversation."""
        site = self._repo.client.site_url
        own = parse_link(url, site)
        here = (own.repository, own.number) if isinstance(own, IssueLink) else None
        repository = f"{self._repo.owner}/{self._repo.name}"
        return [
            link
            for link in links_in(without_quotations(text), site, repository)
            if not isinstance(link, FileLink)
            and (isinstance(link, CiLink) or (link.repository, link.number) != here)
        ]


async def bare_post(repo: Repo, author: User, body: str, url: str) -> Post:
    """Return a post with its visible text alone."""
    return Post(author=author.login, role=await repo.role(author), text=visible(body), url=url)
