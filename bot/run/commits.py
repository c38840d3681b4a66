"""Commits from a run's work, built on the host without checking anything out."""

from dataclasses import dataclass
from datetime import datetime

from bot.domain import Commits, Proof, Work
from bot.errors import ReprobotError
from bot.git import Identity, Mirror
from bot.git.merge import commits_between, is_ancestor, replay

SUGGESTIONS_MESSAGE = "Apply suggestions from review\n"


class Conflict(ReprobotError):
    code = "conflict"


@dataclass(frozen=True)
class Committer:
    """A builder of commits. The same work gives the same commits, so publishing can be retried."""

    mirror: Mirror
    author: Identity
    when: datetime
    test_message: str
    fix_message: str

    async def commit(self, work: Work, onto: str, *, pushed: bytes | None = None) -> str:
        """Commit the work on top of `onto`, and return the new head. Raises Conflict.

        `onto` may have moved past the work's base, or have the work already. `pushed` is the patch
        of this work that was last pushed.
        """
        mirror = self.mirror
        before = await mirror.with_patch(work.base, pushed or b"")
        start = head_tree = await mirror.tree(onto)
        whole = await replay(mirror, before, await mirror.with_patch(work.base, work.whole), start)
        if whole.conflicts:
            raise Conflict(f"Both changed the same lines of {', '.join(whole.conflicts)}.")
        if work.merged and not await is_ancestor(mirror, work.merged, onto):
            return await self._commit(whole.tree, [onto, work.merged], self.fix_message)
        if whole.tree == start:
            return onto

        head = onto
        steps = [(work.suggested, SUGGESTIONS_MESSAGE), (work.test, self.test_message)]
        for patch, message in steps if pushed is None else ():
            step = await replay(mirror, before, await mirror.with_patch(work.base, patch), start)
            is_last_word = step.tree == whole.tree and message == self.test_message
            if patch and not step.conflicts and step.tree != head_tree and not is_last_word:
                head, head_tree = await self._commit(step.tree, [head], message), step.tree
        if head_tree == whole.tree:
            return head
        return await self._commit(whole.tree, [head], self.fix_message)

    async def _commit(self, tree: str, parents: list[str], message: str) -> str:
        return await self.mirror.commit(tree, parents, message, self.author, self.when)


async def commits_of(mirror: Mirror, proof: Proof, base: str, head: str) -> Commits:
    """Return the base, test and head commits, at which a person can repeat the proof."""
    trees = {commit.tree: commit.sha for commit in await commits_between(mirror, base, head)}
    trees[await mirror.tree(base)] = base
    return Commits(base=base, test=trees.get(proof.test_tree), head=head)
