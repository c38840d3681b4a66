"""Opening pull requests, editing their descriptions and replying to their reviews."""

from datetime import datetime

from bot.domain import Frozen
from bot.github.api.repository import Repo, marked, marker
from bot.github.models import GHOST, Author, PullRequest, Review, ReviewComment
from bot.github.transport import GitHubError, suppress_status

_RESOLVED = """
query($owner: String!, $name: String!, $number: Int!, $cursor: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $cursor) {
        nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}
"""
_SET_DRAFT = "mutation($id: ID!) { %s(input: {pullRequestId: $id}) { clientMutationId } }"
_EDITED = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on PullRequestReview { lastEditedAt } } }"


class _Commit(Frozen):
    author: Author = GHOST


class _Comparison(Frozen):
    total_commits: int
    commits: tuple[_Commit, ...]


class Pulls:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._client = repo.client
        self._path = f"{repo.path}/pulls"

    async def get(self, number: int) -> PullRequest:
        return await self._client.get(PullRequest, f"{self._path}/{number}")

    async def open_once(
        self, *, branch: str, base: str, title: str, body: str, key: str, draft: bool
    ) -> PullRequest:
        """Open a pull request, or return the existing one for this branch or key."""

        async def find() -> PullRequest | None:
            head = f"{self._repo.owner}:{branch}"
            pulls = await self._client.get_all(PullRequest, self._path, head=head, state="all")
            return next((p for p in pulls if p.state == "open" or marker(key) in p.body), None)

        fields = {"head": branch, "base": base, "title": title, "body": body}
        try:
            return await self._client.create(
                PullRequest, self._path, fields | {"draft": draft}, find=find
            )
        except GitHubError as error:
            if not (draft and error.status == 422 and "draft" in str(error).lower()):
                raise
        return await self._client.create(PullRequest, self._path, fields, find=find)

    async def describe(self, number: int, body: str) -> None:
        await self._client.request("PATCH", f"{self._path}/{number}", json={"body": body})

    async def set_title(self, number: int, title: str) -> None:
        await self._client.request("PATCH", f"{self._path}/{number}", json={"title": title})

    async def commit_message(self, sha: str) -> str:
        response = await self._client.request("GET", f"{self._repo.path}/git/commits/{sha}")
        return str(response.json()["message"])

    async def commit_tree(self, sha: str) -> str:
        response = await self._client.request("GET", f"{self._repo.path}/git/commits/{sha}")
        return str(response.json()["tree"]["sha"])

    async def only_bots_committed(self, since: str, head: str) -> bool:
        """Check whether `head` has commits that `since` lacks, and bots wrote them all."""
        with suppress_status(404):  # the branch has been replaced
            path = f"{self._repo.path}/compare/{since}...{head}"
            added = await self._client.get(_Comparison, path)
            return 0 < added.total_commits == sum(each.author.is_bot for each in added.commits)
        return False

    async def set_draft(self, pull: PullRequest, draft: bool) -> None:
        if pull.draft != draft:
            mutation = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
            await self._client.graphql(_SET_DRAFT % mutation, id=pull.node_id)

    async def reviews(self, number: int) -> list[Review]:
        return await self._client.get_all(Review, f"{self._path}/{number}/reviews")

    async def review_edited_at(self, review: Review) -> datetime | None:
        """Return when a review's body was last edited, if it was. Only GraphQL has this."""
        (node,) = (await self._client.graphql(_EDITED, ids=[review.node_id]))["nodes"]
        return datetime.fromisoformat(node["lastEditedAt"]) if node["lastEditedAt"] else None

    async def review_comments(self, number: int) -> list[ReviewComment]:
        return await self._client.get_all(ReviewComment, f"{self._path}/{number}/comments")

    async def resolved_threads(self, number: int) -> set[int]:
        """Return the first comment's id of each resolved thread. Only GraphQL has this."""
        resolved: set[int] = set()
        where = {"owner": self._repo.owner, "name": self._repo.name, "number": number}
        cursor = None
        while True:
            data = await self._client.graphql(_RESOLVED, cursor=cursor, **where)
            page = data["repository"]["pullRequest"]["reviewThreads"]
            for thread in filter(None, page["nodes"] or ()):
                if thread["isResolved"]:
                    resolved.update(int(c["fullDatabaseId"]) for c in thread["comments"]["nodes"])
            if not page["pageInfo"]["hasNextPage"]:
                return resolved
            cursor = page["pageInfo"]["endCursor"]

    async def reply_once(self, number: int, thread: int, key: str, text: str) -> None:
        async def find() -> ReviewComment | None:
            comments = await self.review_comments(number)
            ours = (c for c in comments if c.user.login == self._repo.me.login)
            return next((c for c in ours if c.thread == thread and marker(key) in c.body), None)

        path = f"{self._path}/{number}/comments/{thread}/replies"
        await self._client.create(ReviewComment, path, {"body": marked(key, text)}, find=find)
