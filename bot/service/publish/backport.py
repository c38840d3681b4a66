"""The commits of a backport, which keep their authors and say where they came from."""

from datetime import datetime

from bot.domain import Work
from bot.git import Identity, Mirror
from bot.git.cherry_pick import ORIGIN, Picked
from bot.git.merge import recommit, replay, with_trailers
from bot.run.branch import Conflict
from bot.service.publish.skip_ci import without_marker


async def commit_backport(
    mirror: Mirror,
    picked: tuple[Picked, ...],
    work: Work,
    onto: str,
    committer: Identity,
    when: datetime,
) -> str:
    """Commit each pick on top of `onto`, and return the new head. Raises Conflict.

    The last commit has the work's tree, in which any conflicts are resolved.
    """
    trees = [*(each.tree for each in picked[:-1]), await mirror.with_patch(work.base, work.whole)]
    before, head = await mirror.tree(work.base), onto
    for each, tree in zip(picked, trees, strict=True):
        moved = await replay(mirror, before, tree, await mirror.tree(head))
        if moved.conflicts:
            raise Conflict(f"Both changed the same lines of {', '.join(moved.conflicts)}.")
        if moved.tree != await mirror.tree(head):
            original, message = each.pick.written_as[0], _message(each, committer)
            head = await recommit(mirror, original, moved.tree, [head], message, committer, when)
        before = tree
    return head


def _message(picked: Picked, committer: Identity) -> str:
    """Return the original messages, less any marker that once held CI, with notes of origin."""
    first, *_ = commits = picked.pick.written_as
    text = "\n\n".join(without_marker(commit.message).strip() for commit in commits)
    trailers = [
        *map(ORIGIN.format, picked.pick.origins),
        *dict.fromkeys(commit.as_co_author for commit in commits if commit.email != first.email),
        *([f"Conflicts-resolved-by: {committer.name}"] if picked.conflicts else []),
    ]
    return with_trailers(text, trailers)
