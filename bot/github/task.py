"""Freezing an issue into a task: the text that the writer who labelled it could have read."""

import re
from collections.abc import Collection, Sequence
from datetime import datetime

from bot import limits
from bot.domain import Post, Task
from bot.errors import UsageError
from bot.github.client import Client
from bot.github.images import Album
from bot.github.models import Comment, Issue, ReviewComment, User
from bot.github.repository import Repo
from bot.github.transport import GitHubError, Transport
from bot.github.visible import visible, visible_line
from bot.settings import Settings

_LINK = re.compile(r"#issuecomment-(\d+)")


async def freeze(repo: Repo, issue: Issue, when: datetime) -> Task:
    """`issue` comes from the event's payload, so later edits to it are not seen."""
    try:
        return await _freeze(repo, issue, when)
    except limits.TooLarge as error:
        # It still becomes a run, which ends at once and says why, as any other would.
        body = await read_post(repo, issue.user, "", "", resource=None)
        title = visible_line(issue.title)
        return Task(title=title, body=body, number=issue.number, too_large=str(error))


async def _freeze(repo: Repo, issue: Issue, when: datetime) -> Task:
    limits.check_comments(issue.comments)
    comments = await repo.comments(issue.number)
    theirs = [comment for comment in comments if comment.user.login != repo.me.login]
    limits.check_text([issue.title, issue.body, *(comment.body for comment in theirs)])
    album = Album(repo)
    body = await read_post(repo, issue.user, issue.body, "", f"issues/{issue.number}", album)
    roles = {comment.id: await repo.role(comment.user) for comment in theirs}
    linked = {each for c in theirs if roles[c.id] == "writer" for each in _links(c, theirs)}
    posts: list[Post] = []
    left_out: list[str] = []
    for comment in theirs:
        vouched = roles[comment.id] == "writer" or comment in linked
        if why := None if vouched else _unseen(comment, comments[: issue.comments], when):
            left_out.append(f"a comment by {comment.user.login}, {why} after the label")
        elif (post := await read_comment(repo, comment, album)).text.strip() or post.images:
            posts.append(post)
    return Task(
        title=visible_line(issue.title),
        body=body,
        comments=tuple(posts),
        number=issue.number,
        left_out=(*left_out, *album.left_out),
    )


async def with_linked(repo: Repo, number: int, comment: Comment) -> tuple[Post, ...]:
    """A writer's comment, after any others that they vouch for by linking to them."""
    linked = _links(comment, await repo.comments(number)) if _LINK.search(comment.body) else []
    return tuple([await read_comment(repo, each) for each in (*linked, comment)])


async def said_before(repo: Repo, number: int, url: str, known: Collection[str]) -> list[Post]:
    """The comments, apart from `known` ones, that whoever wrote the one at `url` could read."""
    comments = await repo.comments(number)
    at = next((index for index, comment in enumerate(comments) if comment.html_url == url), 0)
    return [
        await read_comment(repo, comment)
        for comment in comments[:at]
        if comment.html_url not in known
        and not comment.user.is_bot
        and not edited_since(comment, comments[at].created_at)
    ]


async def read_comment(repo: Repo, comment: Comment, album: Album | None = None) -> Post:
    kind = "pulls" if isinstance(comment, ReviewComment) else "issues"
    resource = f"{kind}/comments/{comment.id}"
    return await read_post(repo, comment.user, comment.body, comment.html_url, resource, album)


async def read_post(
    repo: Repo, author: User, body: str, url: str, resource: str | None, album: Album | None = None
) -> Post:
    text = visible(body)
    images = await (album or Album(repo)).read(resource, text) if resource else ()
    return Post(
        author=author.login, role=await repo.role(author), text=text, url=url, images=images
    )


def edited_since(comment: Comment, when: datetime) -> bool:
    return comment.created_at < comment.updated_at >= when


async def read_public_task(settings: Settings, repository: str, number: int) -> Task:
    """With no credentials, so nobody can be shown to have write access."""
    client = Client(Transport(settings.github_api_url, settings.github_api_version))
    path = f"/repos/{repository}/issues/{number}"
    try:
        issue = await client.get(Issue, path)
        limits.check_comments(issue.comments)
        comments = await client.get_all(Comment, f"{path}/comments")
    except GitHubError as error:
        raise UsageError(
            f"{error}\nOnly a public issue can be read by its address. For any other, pipe it in: "
            f"gh issue view {number} --repo {repository} | reprobot fix --issue -"
        ) from None
    limits.check_text([issue.title, issue.body, *(comment.body for comment in comments)])
    body, *posts = (
        Post(author=user.login, role="outsider", text=visible(text))
        for user, text in [(issue.user, issue.body), *((c.user, c.body) for c in comments)]
    )
    return Task(title=visible_line(issue.title), body=body, comments=tuple(posts), number=number)


def _unseen(comment: Comment, earlier: Sequence[Comment], when: datetime) -> str | None:
    # Times are in whole seconds. Within the label's own, the payload's count of comments decides.
    if comment.created_at > when or (comment.created_at == when and comment not in earlier):
        return "written"
    return "edited" if edited_since(comment, when) else None


def _links(comment: Comment, others: Sequence[Comment]) -> list[Comment]:
    ids = set(_LINK.findall(comment.body))
    return [c for c in others if str(c.id) in ids and not edited_since(c, comment.updated_at)]
