"""Following a writer's links for one hop: to issues, pull requests, comments and CI logs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from bot.domain import Attachment, LinkedIssue, Post
from bot.github.api.repository import Repo
from bot.github.client import briefly
from bot.github.models import Comment, Issue, IssueEvent, Repository, Review, ReviewComment
from bot.github.reading.edits import History, histories
from bot.github.reading.hidden import hidden_urls, not_ours
from bot.github.reading.job_logs import jobs_of, read_log
from bot.github.reading.links import CiLink, IssueLink
from bot.github.reading.uploads import UploadFetcher
from bot.github.transport import GitHubError, suppress_status
from bot.github.visible import visible, visible_line
from bot.limits import LeftOut
from bot.text import clip

MOST_LINKS = 10
MOST_LOGS = 3
MOST_COMMENTS = 30
"""The most comments read of one linked issue."""
LONGEST_POST = 10_000
LONGEST_TEXT = 60_000
"""The most characters in all linked posts together."""
_NO_TITLE = "(The title is left out.)"
_OUT_OF_REACH = "it does not exist, or is in another private repository"

_Source = Issue | Comment | Review


class _Changed(LeftOut):
    """A linked post is not as the writer who linked it could have read it."""


@dataclass
class _Found:
    """What one post's links have led to."""

    issues: list[LinkedIssue] = field(default_factory=list)
    logs: list[Attachment] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @contextmanager
    def trying(self, what: str) -> Iterator[None]:
        """Name `what` as left out if the block fails. Its requests are retried only briefly."""
        try:
            with briefly():
                yield
        except LeftOut as why:
            self.left_out.append(why.naming(what))
        except GitHubError as error:
            self.left_out.append(_why_not(error).naming(what))

    def added_to(self, post: Post) -> Post:
        return post.model_copy(
            update={
                "linked": (*post.linked, *self.issues),
                "attachments": (*post.attachments, *self.logs),
                "left_out": (*post.left_out, *self.left_out),
            }
        )


class LinkFollower:
    """A reader of what several posts link, with one set of limits. It follows each link once."""

    def __init__(self, repo: Repo, uploads: UploadFetcher) -> None:
        self._repo = repo
        self._client = repo.client
        self._uploads = uploads
        self._here = f"{repo.owner}/{repo.name}".lower()
        self._readable = {self._here}
        self._followed: set[IssueLink | CiLink] = set()
        self._jobs: set[int] = set()
        self._links_tried = self._characters = 0

    async def add_links(
        self, post: Post, links: Sequence[IssueLink | CiLink], linked_at: datetime
    ) -> Post:
        """Return the post with what its links led to when it was written, at `linked_at`."""
        found = _Found()
        for link in links:
            if link in self._followed:
                continue
            with found.trying(self._name(link)):
                if self._links_tried >= MOST_LINKS:
                    raise LeftOut(f"only {MOST_LINKS} links are followed")
                self._links_tried += 1
                self._followed.add(link)
                await self._require_readable(link.repository)
                if isinstance(link, CiLink):
                    await self._read_logs(link, found)
                else:
                    path = f"/repos/{link.repository}/issues/{link.number}"
                    issue = await self._client.get(Issue, path)
                    await self._read_issue(issue, link.comment, linked_at, found)
        return found.added_to(post)

    async def add_parent(self, post: Post, issue: Issue, when: datetime) -> Post:
        """Return the issue's body with its parent issue as it stood at `when`, if it has one."""
        found = _Found()
        with found.trying("the parent issue" if issue.parent_issue_url else "any parent issue"):
            parent = None
            with suppress_status(404):
                parent = await self._client.get(
                    Issue, f"{self._repo.path}/issues/{issue.number}/parent"
                )
            if parent:
                self._followed.add(IssueLink(parent.repository, parent.number))
                await self._read_issue(parent, "", when, found, is_parent=True)
            elif issue.parent_issue_url:
                raise LeftOut(_OUT_OF_REACH)
        return found.added_to(post)

    def _name(self, link: IssueLink | CiLink) -> str:
        if isinstance(link, CiLink):
            return f"the CI job {link.job}" if link.job else f"the CI run {link.run}"
        reference = f"{'' if link.repository == self._here else link.repository}#{link.number}"
        return f"the linked comment on {reference}" if link.comment else reference

    async def _require_readable(self, repository: str) -> None:
        """Refuse another private repository, whose text our pull request could give away."""
        if repository not in self._readable:
            details = await self._client.get(Repository, f"/repos/{repository}")
            if details.private and details.id != self._repo.id:
                raise LeftOut(_OUT_OF_REACH)
            self._readable.add(repository)

    async def _read_logs(self, link: CiLink, found: _Found) -> None:
        for job in await jobs_of(self._client, link):
            if job.id in self._jobs:
                continue
            with found.trying(f"the log of the CI job {visible_line(job.name)}"):
                if len(self._jobs) >= MOST_LOGS:
                    raise LeftOut(f"only {MOST_LOGS} logs are read")
                self._jobs.add(job.id)
                log = await read_log(self._client, link.repository, job)
                self._uploads.files.take(len(log.data))
                found.logs.append(log)

    async def _read_issue(
        self, issue: Issue, comment: str, when: datetime, found: _Found, *, is_parent: bool = False
    ) -> None:
        """Read an issue's body with one comment, or else its first ones, as they stood `when`."""
        await self._require_readable(issue.repository)  # it may have been transferred
        reference = self._name(IssueLink(issue.repository, issue.number))
        comments = await self._comments(issue, comment)
        reviews = await self._reviews_of(issue, comments.values())
        hidden = await hidden_urls(self._repo, [*comments.values(), *reviews])
        sources: dict[str, _Source] = {f"issues/{issue.number}": issue, **comments}
        changes = await histories(self._client, [each.node_id for each in sources.values()])
        await self._repo.prefetch_roles(each.user for each in sources.values())
        posts, omitted = [], []
        for (resource, source), history in zip(sources.items(), changes, strict=True):
            try:
                if source.html_url in hidden:
                    raise LeftOut("hidden on GitHub")
                post = await self._post(source, history, when)
            except LeftOut as why:
                if isinstance(why, _Changed):  # so that a later link can bring it
                    self._followed.discard(IssueLink(issue.repository, issue.number, comment))
                what = "the description of" if source is issue else "comments on"
                omitted.append(why.naming(f"{what} {reference}"))
                continue
            path = f"/repos/{issue.repository}/{resource}"
            posts.append(await self._uploads.add_to(post, path, images_as_files=True))
        has_description = any(post.url == issue.html_url for post in posts)
        title = await self._title(issue, when) if has_description else _NO_TITLE
        found.left_out += dict.fromkeys(omitted)
        if not comment and issue.comments > MOST_COMMENTS:
            found.left_out.append(
                f"comments on {reference}: only its first {MOST_COMMENTS} are read"
            )
        found.issues.append(
            LinkedIssue(reference=reference, title=title, posts=tuple(posts), is_parent=is_parent)
        )

    async def _comments(self, issue: Issue, only: str) -> dict[str, Comment | Review]:
        """Return the comments to read, by their API paths within the repository."""
        path = f"/repos/{issue.repository}"
        if "/reviews/" in only:
            return {only: await self._client.get(Review, f"{path}/{only}")}
        if only:
            kind = ReviewComment if only.startswith("pulls") else Comment
            return {only: await self._client.get(kind, f"{path}/{only}")}
        first: list[Comment] = []
        if issue.comments:
            async for each in self._client.each(Comment, f"{path}/issues/{issue.number}/comments"):
                first.append(each)
                if len(first) == MOST_COMMENTS:
                    break
        return {f"issues/comments/{each.id}": each for each in not_ours(self._repo, first)}

    async def _reviews_of(self, issue: Issue, comments: Iterable[Comment | Review]) -> list[Review]:
        """Return the reviews that these comments are part of, since hiding one hides them too."""
        path = f"/repos/{issue.repository}/pulls/{issue.number}/reviews"
        ids = (each.pull_request_review_id for each in comments if isinstance(each, ReviewComment))
        return [await self._client.get(Review, f"{path}/{id}") for id in ids if id]

    async def _post(self, source: _Source, history: History, when: datetime) -> Post:
        """Return a linked post, unless someone without write access has changed it since `when`."""
        role = await self._repo.role(source.user)
        last_hand = await self._repo.role(history.editor) if history.editor else role
        if last_hand != "writer":
            if history.editor and history.changed_at >= when:
                raise _Changed("edited after the link was made. Link it again to include that")
            if history.created_at > when:
                raise _Changed("written after the link was made. Link it again to include that")
            if role == "writer":  # another repository's maintainers can rewrite our writer's words
                role = last_hand
        text = clip(visible(source.body), LONGEST_POST)
        if self._characters + len(text) > LONGEST_TEXT:
            raise LeftOut(f"only {LONGEST_TEXT:,} characters of linked posts are read")
        self._characters += len(text)
        return Post(author=source.user.login, role=role, text=text, url=source.html_url)

    async def _title(self, issue: Issue, when: datetime) -> str:
        """Return the title, unless someone without write access has changed it since `when`."""
        if issue.updated_at and issue.updated_at >= when:
            path = f"/repos/{issue.repository}/issues/{issue.number}/events"
            events = await self._client.get_all(IssueEvent, path)
            renames = [e for e in events if e.event == "renamed" and e.created_at >= when]
            if renames and await self._repo.role(renames[-1].actor) != "writer":
                return _NO_TITLE
        return visible_line(issue.title)


def _why_not(error: GitHubError) -> LeftOut:
    if error.status == 404:
        return LeftOut(_OUT_OF_REACH)
    if error.status == 410:
        return LeftOut("it has been deleted")
    if error.status == 403 and error.wait is None:
        return LeftOut("the App lacks the permission to read it")
    return LeftOut("GitHub failed to return it")
