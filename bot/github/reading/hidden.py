"""Finding the comments and reviews that have been hidden, which GitHub's API calls minimized."""

from collections import Counter
from collections.abc import Collection, Sequence

from bot.domain import Post, Task, Thread
from bot.github.api.pulls import Pulls
from bot.github.api.repository import Repo, marker_key
from bot.github.models import Comment, Review, ReviewComment
from bot.github.transport import GitHubError, suppress_status

_MINIMIZED = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on Minimizable { isMinimized } } }"
_MOST_IDS = 100


async def hidden_urls(repo: Repo, posts: Sequence[Comment | Review]) -> set[str]:
    """Return the URLs of the posts that are hidden, or whose review is hidden.

    REST reports this only for conversation comments, and not on every server. GraphQL has the rest.
    """
    hidden = {post.html_url for post in posts if isinstance(post, Comment) and post.minimized}
    untold = [post for post in posts if "minimized" not in post.model_fields_set]
    for start in range(0, len(untold), _MOST_IDS):
        some = untold[start : start + _MOST_IDS]
        try:
            data = await repo.client.graphql(_MINIMIZED, ids=[post.node_id for post in some])
        except GitHubError as error:
            # One has been deleted since it was listed, so the listing has to be done again.
            error.is_transient |= "Could not resolve to a node" in str(error)
            raise
        nodes = zip(some, data["nodes"], strict=True)
        hidden.update(post.html_url for post, node in nodes if not node or node.get("isMinimized"))
    reviews = {post.id for post in posts if isinstance(post, Review) and post.html_url in hidden}
    inline = (post for post in posts if isinstance(post, ReviewComment))
    return hidden | {post.html_url for post in inline if post.pull_request_review_id in reviews}


def left_out_as_hidden(author: str) -> str:
    """Return the entry in a task's `left_out` for a hidden comment."""
    return f"a comment by {author}, hidden on GitHub"


async def without_hidden(repo: Repo, task: Task, pull: int | None) -> Task:
    """Return the task with posts hidden since it was frozen moved to `left_out`.

    `pull` is the pull request that the run revises or has opened.
    """
    number = task.other_pull.number if task.other_pull else task.number
    comments = [*await _others_comments(repo, number), *await _others_comments(repo, pull)]
    posts: list[Comment | Review] = [*comments]
    if pull and task.threads:
        posts += [*await Pulls(repo).reviews(pull), *await Pulls(repo).review_comments(pull)]
    hidden = await hidden_urls(repo, posts)
    authors = {c.html_url: c.user.login for c in comments} | {p.url: p.author for p in task.posts}
    found = Counter(left_out_as_hidden(author) for url, author in authors.items() if url in hidden)
    hidden |= await _hidden_in_linked(repo, task)
    threads = tuple(_thread_without(hidden, thread) for thread in task.threads)
    revision = task.revision and task.revision.background_without(hidden)
    return task.model_copy(
        update={
            "body": _post_without(hidden, task.body),
            "comments": _posts_without(hidden, task.comments),
            "revision": revision and revision.model_copy(update={"threads": threads}),
            "left_out": tuple((Counter(task.left_out) | found).elements()),
        }
    )


async def _hidden_in_linked(repo: Repo, task: Task) -> set[str]:
    """Return the URLs of the hidden comments on the linked issues of this repository."""
    references = {issue.reference for post in task.posts for issue in post.linked}
    numbers = [int(reference[1:]) for reference in references if reference.startswith("#")]
    comments = [each for number in numbers for each in await _others_comments(repo, number)]
    return await hidden_urls(repo, comments)


def _posts_without(hidden: Collection[str], posts: Sequence[Post]) -> tuple[Post, ...]:
    return tuple(_post_without(hidden, post) for post in posts if post.url not in hidden)


def _post_without(hidden: Collection[str], post: Post) -> Post:
    """Return the post without the hidden comments of the issues that it links."""
    linked = tuple(
        issue.model_copy(update={"posts": _posts_without(hidden, issue.posts)})
        for issue in post.linked
    )
    return post.model_copy(update={"linked": linked})


async def _others_comments(repo: Repo, number: int | None) -> list[Comment]:
    with suppress_status(404, 410):  # a pull request can outlive its issue
        return not_ours(repo, await repo.comments(number) if number else [])
    return []


def not_ours(repo: Repo, comments: Sequence[Comment]) -> list[Comment]:
    """Drop our own comments. Under a person's token, only those with our marker are ours."""
    me = repo.me
    return [
        c for c in comments if c.user.login != me.login or not (me.is_bot or marker_key(c.body))
    ]


def _thread_without(hidden: Collection[str], thread: Thread) -> Thread:
    """Drop a thread's hidden posts, but keep the thread, which still needs a reply."""
    shown = _posts_without(hidden, thread.posts)
    if shown == thread.posts:
        return thread
    last = thread.posts[-1]
    blank = Post(author=last.author, role=last.role, text="(Hidden on GitHub.)", url=last.url)
    return thread.model_copy(update={"posts": shown or (blank,), "suggestion": None})
