"""Freezing an issue into a task: the text that the writer who labelled it could have read."""

from collections.abc import Sequence
from datetime import datetime

from bot.domain import Post, Task
from bot.errors import UsageError
from bot.github.client import Client
from bot.github.models import Comment, Issue, User
from bot.github.repository import Repo
from bot.github.transport import GitHubError, Transport
from bot.github.visible import visible, visible_line
from bot.settings import Settings


async def freeze(repo: Repo, issue: Issue, when: datetime) -> Task:
    """`issue` comes from the event's payload, so later edits to it are not seen."""
    comments = await repo.comments(issue.number)
    posts: list[Post] = []
    left_out: list[str] = []
    for comment in comments:
        if comment.user.login == repo.me.login:
            continue
        post = await _post(repo, comment.user, comment.body)
        why = None if post.role == "writer" else _unseen(comment, comments[: issue.comments], when)
        if why:
            left_out.append(f"a comment by {post.author}, {why} after the label")
        elif post.text.strip():
            posts.append(post)
    return Task(
        title=visible_line(issue.title),
        body=await _post(repo, issue.user, issue.body),
        comments=tuple(posts),
        number=issue.number,
        left_out=tuple(left_out),
    )


async def read_public_task(settings: Settings, repository: str, number: int) -> Task:
    """With no credentials, so nobody can be shown to have write access."""
    client = Client(Transport(settings.github_api_url, settings.github_api_version), patient=False)
    path = f"/repos/{repository}/issues/{number}"
    try:
        issue = await client.get(Issue, path)
        comments = await client.get_all(Comment, f"{path}/comments")
    except GitHubError as error:
        raise UsageError(
            f"{error}\nOnly a public issue can be read by its address. For any other, pipe it in: "
            f"gh issue view {number} --repo {repository} | reprobot fix --issue -"
        ) from None
    body, *posts = (
        Post(author=user.login, role="outsider", text=visible(text))
        for user, text in [(issue.user, issue.body), *((c.user, c.body) for c in comments)]
    )
    return Task(title=visible_line(issue.title), body=body, comments=tuple(posts), number=number)


def _unseen(comment: Comment, earlier: Sequence[Comment], when: datetime) -> str | None:
    # Times are in whole seconds. Within the label's own, the payload's count of comments decides.
    if comment.created_at > when or (comment.created_at == when and comment not in earlier):
        return "written"
    if comment.created_at < comment.updated_at >= when:
        return "edited"
    return None


async def _post(repo: Repo, author: User, body: str) -> Post:
    return Post(author=author.login, role=await repo.role(author), text=visible(body))
