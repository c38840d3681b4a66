"""Telling when a change needs something installed. Set-up has the network, so that is guarded."""

import posixpath

from bot.text import decode
from bot.workspace.detect import ECOSYSTEMS
from bot.workspace.entries import Change
from bot.workspace.mirror import Mirror


def is_lock_file(path: str) -> bool:
    return any(posixpath.basename(path) in each.LOCK_FILES for each in ECOSYSTEMS)


async def with_manifests_of(mirror: Mirror, base: str, tree: str) -> str:
    """Base's tree, with only those of `tree`'s manifests that ask for something new."""
    changes = await mirror.changes(base, tree)
    wanted = {change.path: change.new for change in changes if await _additions(mirror, change)}
    return await mirror.with_entries(base, wanted) if wanted else await mirror.tree(base)


async def uninstalled(mirror: Mirror, base: str, installed: str, tree: str) -> str:
    """A diff of the manifests for which `tree` needs another set-up; empty if there are none.

    Once a manifest is in use for set-up, any edit to it counts, since it may be a program.
    """
    if await mirror.tree(base) == tree:
        return ""
    wanted = await with_manifests_of(mirror, base, tree)
    needed = {c.path for c in await mirror.changes(base, wanted)} if wanted != installed else set()
    changed = {c.path: c.new for c in await mirror.changes(installed, wanted) if c.path in needed}
    if not changed:
        return ""
    return decode(await mirror.patch(installed, await mirror.with_entries(installed, changed)))


async def _additions(mirror: Mirror, change: Change) -> bool:
    if not change.new or not change.new.is_file:
        return False
    if is_lock_file(change.path):
        return True
    return bool(await newly_declared(mirror, change))


async def newly_declared(mirror: Mirror, change: Change) -> set[str]:
    """What a manifest asks for that it did not before."""
    # A new manifest is a fixture or an example: no recipe made for base would install it.
    ecosystem = next((each for each in ECOSYSTEMS if each.is_manifest(change.path)), None)
    if not (ecosystem and change.old and change.old.is_file and change.new and change.new.is_file):
        return set()
    blobs = await mirror.blobs([change.old.sha, change.new.sha])
    old, new = (
        ecosystem.declared(change.path, decode(blobs[e.sha])) for e in (change.old, change.new)
    )
    return new - old
