"""One of our branches on GitHub."""

from dataclasses import dataclass, replace

from bot.git import Mirror, PushRefused
from bot.git.merge import commits_between
from bot.github.api.repository import Repo
from bot.github.api.signing import push_signed


@dataclass(frozen=True)
class Branch:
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
            commits = await commits_between(mirror, parent, head)
            return await push_signed(repo, mirror, commits, self.name, was=was, read_head=self.head)
        # Even a fast-forward needs the lease, or it would restore what was just removed.
        await mirror.push(await repo.remote(), head, self.name, replacing=was)
        return head
