"""Freezing an issue into a task: the text that the writer who labelled it could have read."""

import re
from collections.abc import Collection, Sequence
from datetime import datetime

from bot import limits
from bot.domain import Post, Task
from bot.errors import UsageError
from bot.github.api.repository import Repo
from bot.github.client import GitHubClient, read_until
from bot.github.models import Comment, Issue
from bot.github.reading.edits import edited_since
from bot.github.reading.hidden import hidden_urls, left_out_as_hidden, not_ours
from bot.github.reading.posts import PostReader, bare_post
from bot.github.reading.uploads import UploadFetcher
from bot.github.transport import GitHubError, GitHubTransport
from bot.github.visible import visible, visible_line
from bot.settings import Settings

_LINK = re.compile(r"#issuecomment-(\d+)")


async def freeze(repo: Repo, issue: Issue, when: datetime) -> Task:
    """Build the task from an issue as it was when labelled at `when`.

    `issue` comes from the event's payload, so later edits to it are not seen.
    """
    try:
        return await _freeze(repo, issue, when)
    except limits.TooLarge as error:
        # It still becomes a run, which ends at once and says why, as any other would.
        body = await bare_post(repo, issue.user, "", "")
        title = visible_line(issue.title)
        return Task(title=title, body=body, number=issue.number, too_large=str(error))


async def _freeze(repo: Repo, issue: Issue, when: datetime) -> Task:
    limits.check_comments(issue.comments)
    comments = await read_until(
        lambda: repo.comments(issue.number), lambda listed: len(listed) >= issue.comments
    )
    theirs, hidden = await _split_hidden(repo, not_ours(repo, comments))
    limits.check_text([issue.title, issue.body, *(comment.body for comment in theirs)])
    await repo.prefetch_roles(comment.user for comment in theirs)
    reader = PostReader(repo)
    body = await reader.issue(issue, when)
    roles = {comment.id: await repo.role(comment.user) for comment in theirs}
    linked = {
        each for c in theirs if roles[c.id] == "writer" for each in _linked_comments(c, theirs)
    }
    wanted: list[Comment] = []
    left_out = [left_out_as_hidden(comment.user.login) for comment in hidden]
    for comment in theirs:
        vouched = roles[comment.id] == "writer" or comment in linked
        why = None if vouched else _change_after_label(comment, comments[: issue.comments], when)
        if why:
            left_out.append(f"a comment by {comment.user.login}, {why} after the label")
        else:
            wanted.append(comment)
    return Task(
        title=visible_line(issue.title),
        body=body,
        comments=tuple(p for p in await _read_all(repo, wanted, reader) if p.text.strip()),
        number=issue.number,
        left_out=tuple(left_out),
    )


async def with_linked(repo: Repo, number: int, comment: Comment) -> tuple[Post, ...]:
    """Return a writer's new comment, after any others that they vouch for by linking to them.

    Waits until GitHub lists the comment, and returns nothing if it has been hidden by then.
    """
    since = None if _LINK.search(comment.body) else comment.created_at
    comments = await read_until(
        lambda: repo.comments(number, since), lambda listed: comment.id in {c.id for c in listed}
    )
    linked = [each for each in _linked_comments(comment, comments) if each.id != comment.id]
    hidden = await hidden_urls(repo, [*linked, *(c for c in comments if c.id == comment.id)])
    shown = [each for each in (*linked, comment) if each.html_url not in hidden]
    return () if comment not in shown else tuple(await _read_all(repo, shown, PostReader(repo)))


async def comments_before(repo: Repo, number: int, url: str, known: Collection[str]) -> list[Post]:
    """Return the comments that the author of the one at `url` could read, except `known`."""
    comments = await repo.comments(number)
    at = next((index for index, comment in enumerate(comments) if comment.html_url == url), 0)
    new = [
        comment
        for comment in comments[:at]
        if comment.html_url not in known
        and not comment.user.is_bot
        and not edited_since(comment, comments[at].created_at)
    ]
    shown, _ = await _split_hidden(repo, new)
    await repo.prefetch_roles(comment.user for comment in shown)
    return await _read_all(repo, shown, PostReader(repo))


async def _read_all(repo: Repo, comments: Sequence[Comment], reader: PostReader) -> list[Post]:
    """Read comments, the writers' first, so that others' uploads cannot use up the limits."""
    writers = [comment for comment in comments if await repo.role(comment.user) == "writer"]
    posts = {c.id: await reader.comment(c) for c in dict.fromkeys([*writers, *comments])}
    return [posts[comment.id] for comment in comments]


async def read_public_task(settings: Settings, repository: str, number: int) -> Task:
    """Build a task from a public issue, without credentials, so all authors are outsiders."""
    client = GitHubClient(GitHubTransport(settings.github_api_url, settings.github_api_version))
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
    left_out = tuple(left_out_as_hidden(c.user.login) for c in comments if c.minimized)
    comments = [comment for comment in comments if not comment.minimized]
    limits.check_text([issue.title, issue.body, *(comment.body for comment in comments)])
    sources: dict[str, Issue | Comment] = {path: issue}
    sources |= {f"/repos/{repository}/issues/comments/{each.id}": each for each in comments}
    uploads = UploadFetcher(client)
    body, *posts = [
        await uploads.add_to(Post(author=it.user.login, role="outsider", text=visible(it.body)), at)
        for at, it in sources.items()
    ]
    title = visible_line(issue.title)
    return Task(title=title, body=body, comments=tuple(posts), number=number, left_out=left_out)


async def _split_hidden(
    repo: Repo, comments: Sequence[Comment]
) -> tuple[list[Comment], list[Comment]]:
    """Split the comments into the shown and the hidden."""
    hidden = await hidden_urls(repo, comments)
    shown = [comment for comment in comments if comment.html_url not in hidden]
    return shown, [comment for comment in comments if comment.html_url in hidden]


def _change_after_label(comment: Comment, earlier: Sequence[Comment], when: datetime) -> str | None:
    """Return "written" or "edited" if that happened after the label, or else None."""
    # Times are in whole seconds. In the label's second, the payload's comment count decides.
    if comment.created_at > when or (comment.created_at == when and comment not in earlier):
        return "written"
    return "edited" if edited_since(comment, when) else None


def _linked_comments(comment: Comment, others: Sequence[Comment]) -> list[Comment]:
    ids = set(_LINK.findall(comment.body))
    return [c for c in others if str(c.id) in ids and not edited_since(c, comment.updated_at)]
