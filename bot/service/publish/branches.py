"""A run's branches on GitHub: the base that it builds on, and the one that it pushes to."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from bot.errors import ReprobotError, UsageError
from bot.git import Mirror, PushRefused, Remote
from bot.git.merge import Commit, commits_between, with_trailers
from bot.github.api.repository import Repo
from bot.github.api.signing import push_signed
from bot.store import Journal, Run


class BranchDeleted(ReprobotError):
    code = "branch_deleted"

    def __init__(self, name: str) -> None:
        super().__init__(f"There is no branch named `{name}`.")


class BaseRewritten(ReprobotError):
    code = "base_rewritten"


async def fetch_branch(mirror: Mirror, remote: Remote, name: str) -> str:
    """Fetch a branch and return its head. Raises BranchDeleted."""
    try:
        return await mirror.fetch(remote, f"refs/heads/{name}")
    except UsageError:
        branches = await mirror.branches(remote, "")
        if branches and name not in branches:
            raise BranchDeleted(name) from None
        raise


async def fork_point(mirror: Mirror, name: str, tip: str, head: str) -> str:
    """Return the merge base of `head` and the tip of the branch `name`. Raises BaseRewritten."""
    try:
        return await mirror.merge_base(tip, head)
    except UsageError:
        raise BaseRewritten(f"`{name}` has no history in common with this work.") from None


@dataclass(frozen=True)
class Base:
    """A run's base branch, which may have been deleted or rewritten since the run started."""

    repo: Repo
    mirror: Mirror
    name: str
    rounds: Collection[tuple[Run, Journal]]
    """The runs based on this branch, whose records show its earlier tips."""

    async def tip(self) -> str:
        return await fetch_branch(self.mirror, await self.repo.remote(), self.name)

    async def removed(self, tip: str, *heads: str) -> list[str]:
        """Return the commits under `heads` that the branch once had and has no longer."""
        once = {run.base for run, _ in self.rounds if run.base}
        once |= {base for _, journal in self.rounds for base in journal.view.proved_bases}
        gone = set(await self._commits(once, without=[tip]))
        found = [sha for sha in await self._commits(heads, without=[tip]) if sha in gone]
        # A pull request that was moved to another base brings the first one's commits on purpose.
        first = await self._first_base() if found else None
        kept = set(await self._commits([first], without=[tip])) if first else set()
        return [sha for sha in found if sha not in kept]

    async def require_none_removed(self, tip: str, branch: str, *heads: str) -> None:
        """Raise BaseRewritten if pushing to `branch` would build on a removed commit."""
        if removed := await self.removed(tip, *heads):
            raise BaseRewritten(
                f"The work on `{branch}` builds on {removed[0][:12]}, which `{self.name}` no "
                "longer has. If that commit must be gone, delete the branch too."
            )

    async def _first_base(self) -> str | None:
        """Return the tip of the first run's base branch, if that is a different branch."""
        run, _ = next(iter(self.rounds))
        name = run.into or (await self.repo.details()).default_branch
        if name == self.name or not run.pull:
            return None
        try:
            return await fetch_branch(self.mirror, await self.repo.remote(), name)
        except BranchDeleted:
            return None

    async def _commits(self, heads: Collection[str], *, without: Collection[str]) -> list[str]:
        # A mirror that has been rebuilt lacks the commits that GitHub no longer has.
        revisions = "".join(f"{rev}\n" for rev in [*heads, *(f"^{sha}" for sha in without)])
        listing = ("rev-list", "--ignore-missing", "--stdin")
        return (await self.mirror.git(*listing, stdin=revisions.encode())).text.split()


@dataclass(frozen=True)
class Branch:
    """One of our branches on GitHub."""

    repo: Repo
    mirror: Mirror
    name: str
    signed: bool

    async def head(self) -> str | None:
        remote = await self.repo.remote()
        if self.name not in await self.mirror.branches(remote, self.name):
            return None
        return await self.mirror.fetch(remote, f"refs/heads/{self.name}")

    async def push(self, parent: str, head: str, *, was: str | None) -> tuple[str, ...]:
        """Push the commits from `parent` to `head`, and return their ids on GitHub.

        `was` is the head that the branch must have, so that nobody's commit can be overwritten.
        Raises PushRefused.
        """
        try:
            head = await self._push(parent, head, was)
        except PushRefused as refusal:
            # Classic branch protection can ask for signatures, and the App cannot read it.
            if self.signed or "verified signatures" not in str(refusal):
                raise
            return await replace(self, signed=True).push(parent, head, was=was)
        return tuple(commit.sha for commit in await commits_between(self.mirror, parent, head))

    async def _push(self, parent: str, head: str, was: str | None) -> str:
        repo, mirror = self.repo, self.mirror
        if self.signed:
            commits = [*map(self._credited, await commits_between(mirror, parent, head))]
            return await push_signed(repo, mirror, commits, self.name, was=was, read_head=self.head)
        # Even a fast-forward needs the lease, or it would restore what was just removed.
        await mirror.push(await repo.remote(), head, self.name, replacing=was)
        return head

    def _credited(self, commit: Commit) -> Commit:
        """Name another author in a trailer, since GitHub signs only commits that are the App's."""
        if commit.email == self.repo.author.email:
            return commit
        return replace(commit, message=with_trailers(commit.message, [commit.as_co_author]))
