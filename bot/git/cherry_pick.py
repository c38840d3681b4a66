"""Finding the commits that a merged pull request brought, and applying them to another branch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from bot.git.merge import Commit, commits_between, last_commits, replay
from bot.git.mirror import Mirror

ORIGIN = "(cherry picked from commit {})"
"""The line with which `git cherry-pick -x` notes where a commit came from."""


@dataclass(frozen=True)
class Pick:
    """A change that was merged: the difference between the commits `before` and `after`."""

    before: str
    after: str
    origins: tuple[str, ...]
    """The commits that made it on the branch that it was merged into."""
    written_as: tuple[Commit, ...]
    """The commits that have its authors and messages."""


@dataclass(frozen=True)
class Picked:
    pick: Pick
    tree: str
    """The tree with this pick and the earlier ones, and with markers if there are conflicts."""
    conflicts: tuple[str, ...]


async def picks_of(mirror: Mirror, merge_commit: str, head: str) -> list[Pick]:
    """List the changes of a pull request that was merged by merge commit, squash or rebase.

    The list is empty after a fast-forward, which leaves no trace of where the pull request began.
    """
    (merged,) = await last_commits(mirror, merge_commit, 1)
    if not merged.parents or await mirror.is_ancestor(merge_commit, head):
        return []
    before, *others = merged.parents
    theirs = await commits_between(mirror, before, head)
    written = tuple(commit for commit in theirs if len(commit.parents) == 1)
    if others and written and len(written) == len(theirs):
        return [*map(_alone, written)]
    if others:  # the merges among their commits may hold changes of their own
        return [Pick(before, merge_commit, (merge_commit,), written or (merged,))]
    # A rebase keeps each commit's author, date and title. A squash commit is new.
    known = {_fingerprint(commit) for commit in written}
    recent = await last_commits(mirror, merge_commit, len(written))
    rebased = [*takewhile(lambda commit: _fingerprint(commit) in known, recent)]
    return [*map(_alone, reversed(rebased or [merged]))]


def _alone(commit: Commit) -> Pick:
    return Pick(commit.parents[0], commit.sha, (commit.sha,), (commit,))


def _fingerprint(commit: Commit) -> tuple[object, ...]:
    return commit.email, commit.authored_at, commit.message.partition("\n")[0]


async def is_on(mirror: Mirror, picks: Sequence[Pick], tip: str) -> bool:
    """Check whether a branch has every pick's commits, or commits that name them as their origin.

    Applying the picks cannot tell that, once the same lines have changed again.
    """
    for origin in (origin for pick in picks for origin in pick.origins):
        search = ("-1", "--format=%H", "--fixed-strings", f"--grep={ORIGIN.format(origin)}")
        is_noted = (await mirror.git("log", *search, f"{origin}..{tip}", "--")).text
        if not (is_noted or await mirror.is_ancestor(origin, tip)):
            return False
    return True


async def cherry_pick(mirror: Mirror, picks: Sequence[Pick], onto: str) -> list[Picked]:
    """Apply the picks in turn, leaving out those that change nothing.

    The first that conflicts is joined with all later ones, so only the last result has conflicts.
    """
    tree, done = await mirror.tree(onto), []
    for index, alone in enumerate(picks):
        picked = await _apply(mirror, alone, tree)
        if is_joined := bool(picked.conflicts):
            picked = await _apply(mirror, _joined(picks[index:]), tree)
        if picked.tree != tree or picked.conflicts:
            done.append(picked)
        if is_joined:
            break
        tree = picked.tree
    return done


async def _apply(mirror: Mirror, pick: Pick, tree: str) -> Picked:
    before, after = await mirror.tree(pick.before), await mirror.tree(pick.after)
    merged = await replay(mirror, before, after, tree)
    return Picked(pick, merged.tree, merged.conflicts)


def _joined(picks: Sequence[Pick]) -> Pick:
    origins = tuple(origin for pick in picks for origin in pick.origins)
    commits = tuple(commit for pick in picks for commit in pick.written_as)
    return Pick(picks[0].before, picks[-1].after, origins, commits)
