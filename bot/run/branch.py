"""A run's branch: its name, and its commits, built on the host with nothing checked out."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import count

from bot.agent.conventions import read_conventions
from bot.config import PATHS
from bot.domain import Commits, Proof, Task, Work
from bot.errors import ReprobotError, UsageError
from bot.git import Identity, Mirror
from bot.git.merge import commits_between, replay
from bot.languages.detect import read_config

_LONGEST_SLUG = 40


class BranchNameTaken(UsageError):
    code = "branch_name"


def branch_for(task: Task, taken: Collection[str], prefix: str, into: str = "") -> str:
    """Return a name that git can create beside the branches in `taken`. Raises BranchNameTaken.

    A backport's is named for `into`, its base branch.
    """
    for folder in folders_of(prefix):
        if folder in taken:
            raise BranchNameTaken(
                f"git cannot keep {prefix}… branches beside one named {folder}. Rename it, or set "
                f"`branch_prefix` in {PATHS[0]}."
            )
    words = f"backport {into}" if task.goal == "backport" else task.title
    number = task.other_pull.number if task.other_pull else task.number
    plain = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall(r"[a-z0-9]+", plain.lower()))
    if len(slug) > _LONGEST_SLUG:
        slug = slug[: _LONGEST_SLUG + 1].rsplit("-", 1)[0][:_LONGEST_SLUG]
    stem = prefix + ("-".join(filter(None, [str(number or ""), slug])) or "fix")
    names = (stem if attempt == 1 else f"{stem}-{attempt}" for attempt in count(1))
    used = {*taken, *(folder for name in taken for folder in folders_of(name))}
    return next(name for name in names if name not in used)


def folders_of(name: str) -> list[str]:
    """Return the names that git needs as folders for this one, and that no branch may have."""
    return [name[:index] for index, character in enumerate(name) if character == "/"]


class Conflict(ReprobotError):
    code = "conflict"


@dataclass(frozen=True)
class CommitStyle:
    """What a repository asks of a commit's message."""

    is_conventional: bool = False
    signer: Identity | None = None
    """Who signs each commit off. A DCO check wants that to be its author."""

    def signed_off(self, message: str) -> str:
        if not self.signer:
            return message
        return f"{message}\nSigned-off-by: {self.signer.name} <{self.signer.email}>\n"


async def read_commit_style(mirror: Mirror, trusted: str, author: Identity) -> CommitStyle:
    conventions = await read_conventions(mirror, trusted)
    config = await read_config(mirror, trusted)
    return CommitStyle(conventions.typed_titles, author if config.sign_off else None)


@dataclass(frozen=True)
class Committer:
    """A builder of commits. The same work gives the same commits, so publishing can be retried."""

    mirror: Mirror
    author: Identity
    when: datetime
    test_message: str
    fix_message: str
    suggestions_message: str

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
        if work.merged and not await mirror.is_ancestor(work.merged, onto):
            return await self._commit(whole.tree, [onto, work.merged], self.fix_message)
        if whole.tree == start:
            return onto

        head = onto
        steps = [(work.suggested, self.suggestions_message), (work.test, self.test_message)]
        for patch, message in steps if pushed is None else ():
            step = await replay(mirror, before, await mirror.with_patch(work.base, patch), start)
            is_only_tests = step.tree == whole.tree and message == self.test_message
            if patch and not step.conflicts and step.tree != head_tree and not is_only_tests:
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
