"""Reading commits and merging trees in the mirror."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.git.entries import records
from bot.git.mirror import Identity, Mirror
from bot.git.process import GitError, readable

_SCRATCH_AUTHOR = Identity("Reprobot", "reprobot@localhost")
_SCRATCH_DATE = datetime(2000, 1, 1, tzinfo=UTC)
_ENDS_WITH_TRAILERS = re.compile(r"\n(\n([\w-]+: |\(cherry picked from ).*)+\Z")


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: str
    email: str
    authored_at: datetime
    committer: str
    when: datetime
    """When it was committed."""
    message: str

    @property
    def as_co_author(self) -> str:
        """The trailer with which another commit credits this one's author."""
        return f"Co-authored-by: {self.author} <{self.email}>"


@dataclass(frozen=True)
class Merged:
    tree: str
    """The merged tree, with conflict markers if there are conflicts."""
    conflicts: tuple[str, ...]


async def commits_between(mirror: Mirror, old: str, new: str) -> list[Commit]:
    """Return the first-parent commits of `new` that `old` lacks, oldest first."""
    return await _log(mirror, f"{old}..{new}", "--reverse")


async def last_commits(mirror: Mirror, head: str, count: int) -> list[Commit]:
    """Return the last `count` first-parent commits of `head`, newest first."""
    return await _log(mirror, head, f"--max-count={count}")


async def _log(mirror: Mirror, revisions: str, option: str) -> list[Commit]:
    options = ("-z", option, "--first-parent", "--format=%H%n%T%n%P%n%an%n%ae%n%at%n%cn%n%ct%n%B")
    done = await mirror.git("log", *options, "--end-of-options", revisions, "--")
    rows = (row.split("\n", 8) for row in done.output.decode(errors="replace").split("\0")[:-1])
    return [
        Commit(sha, tree, tuple(parents.split()), name, email, _at(at), by, _at(when), message)
        for sha, tree, parents, name, email, at, by, when, message in rows
    ]


def _at(seconds: str) -> datetime:
    return datetime.fromtimestamp(int(seconds or 0), UTC)


async def recommit(
    mirror: Mirror,
    original: Commit,
    tree: str,
    parents: Sequence[str],
    message: str,
    committer: Identity,
    when: datetime,
) -> str:
    """Create a commit that keeps the original's author and date of writing."""
    author, at = Identity(original.author, original.email), original.authored_at
    return await mirror.commit(tree, parents, message, author, at, committed=(committer, when))


def with_trailers(message: str, trailers: Sequence[str]) -> str:
    """Add lines to a message's last paragraph of trailers, the only one that GitHub reads."""
    message = message.rstrip()
    gap = "\n" if _ENDS_WITH_TRAILERS.search(message) else "\n\n"
    return message + gap + "".join(f"{line}\n" for line in trailers)


async def has_commit(mirror: Mirror, commit: str) -> bool:
    return await mirror.is_ancestor(commit, commit)


async def scratch_commit(mirror: Mirror, tree: str, parents: list[str], message: str) -> str:
    """Create a temporary commit that is never pushed."""
    return await mirror.commit(tree, parents, message, _SCRATCH_AUTHOR, _SCRATCH_DATE)


async def merge(mirror: Mirror, ours: str, theirs: str) -> Merged:
    options = ("--write-tree", "-z", "--name-only", "--no-messages")
    done = await mirror.git.attempt("merge-tree", *options, ours, theirs)
    if done.status > 1 or not done.output:
        raise GitError(f"Could not merge, which needs git 2.38 or newer: {readable(done.errors)}")
    tree, *conflicts = filter(None, os.fsdecode(done.output).split("\0"))
    return Merged(mirror.record_created(tree), tuple(conflicts))


async def replay(mirror: Mirror, before: str, after: str, onto: str) -> Merged:
    """Apply the change between the trees `before` and `after` to the tree `onto`."""
    if before == onto:
        return Merged(after, ())
    start = await scratch_commit(mirror, before, [], "Before")
    ours = await scratch_commit(mirror, onto, [start], "Onto")
    return await merge(mirror, ours, await scratch_commit(mirror, after, [start], "After"))


async def renames(mirror: Mirror, old: str, new: str) -> dict[str, str]:
    """Return the new path of each file that was renamed between two commits, by its old path."""
    options = ("-r", "-z", "-M", "--diff-filter=R", "--name-status", "--end-of-options")
    fields = records((await mirror.git("diff-tree", *options, old, new, "--")).output)
    return dict(zip(fields[1::3], fields[2::3], strict=True))
