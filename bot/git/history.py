"""The git history that a sandbox gets: recent commits and their tags, ending at base."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.git.entries import as_lines
from bot.git.mirror import Mirror

RECENT = 1_000
BACK_TO_TAG = 10_000
"""The most commits to go back for the latest tags, which version tools and bisect need."""
TAGS = 3


@dataclass(frozen=True)
class History:
    base: str
    commits: frozenset[str]
    shallow: frozenset[str]
    """The commits whose parents are left out."""
    tags: Mapping[str, str]
    """The object id of each tag ref."""

    @property
    def ids(self) -> frozenset[str]:
        return self.commits.union(self.tags.values())


@dataclass(frozen=True)
class SnapshotHistory:
    """The git objects that a snapshot already has: its base commit and its history's ids."""

    base: str
    ids: frozenset[str]


async def recent_history(mirror: Mirror, base: str) -> History:
    parents = await _parents(mirror, RECENT, base)
    if _boundary(parents) and (tag := await _earlier_tag(mirror, base)):
        parents |= await _parents(mirror, BACK_TO_TAG, base, f"^refs/tags/{tag}")
    # Cut one commit further back, since a shallow merge commit would hide both of its parents.
    edge = _boundary(parents)
    commits = edge.union(parents)
    shallow = edge | (commits & await mirror.shallow_commits())
    return History(base, commits, shallow, await _tags(mirror, commits))


async def _earlier_tag(mirror: Mirror, base: str) -> str:
    """Return the tag that is TAGS releases back, or the oldest one if there are fewer."""
    tag = ""
    for _ in range(TAGS):
        start = f"refs/tags/{tag}^" if tag else base
        found = await mirror.git.attempt("describe", "--tags", "--abbrev=0", start)
        if found.status:
            break
        tag = found.text
    return tag


async def _parents(mirror: Mirror, limit: int, *revs: str) -> dict[str, list[str]]:
    done = await mirror.git("rev-list", "--parents", f"--max-count={limit}", *revs, "--")
    return {commit: parents for commit, *parents in map(str.split, done.text.splitlines())}


def _boundary(parents: Mapping[str, Sequence[str]]) -> frozenset[str]:
    """Return the parents that are not themselves among the listed commits."""
    return frozenset(parent for each in parents.values() for parent in each) - parents.keys()


async def _tags(mirror: Mirror, commits: frozenset[str]) -> dict[str, str]:
    done = await mirror.git.attempt("show-ref", "--tags", "--dereference")
    ids = {line[41:]: line[:40] for line in done.text.split("\n") if line}
    return {
        ref: sha
        for ref, sha in ids.items()
        if not ref.endswith("^{}") and ids.get(ref + "^{}", sha) in commits
    }


async def can_reuse_snapshot(mirror: Mirror, held: SnapshotHistory, history: History) -> bool:
    """Check whether the snapshot's base is in the new base's history, so it can be reused."""
    return held.base in history.commits or await mirror.is_ancestor(held.base, history.base)


async def pack(
    mirror: Mirror, history: History, tree: str, held: SnapshotHistory | None, folder: Path
) -> Path | None:
    """Write a pack of the history's and the tree's objects that `held` lacks, if there are any."""
    missing = history.ids - held.ids if held else history.ids
    commits, tags = sorted(missing & history.commits), sorted(missing - history.commits)
    # Trees are listed, not commits, so that git does not walk to their parents.
    trees = [tree, *(f"{commit}^{{tree}}" for commit in commits)]
    if held:
        trees.append(f"^{held.base}^{{tree}}")
    objects = as_lines(commits).encode() + await _objects(mirror, trees)
    if tags:
        objects += await _objects(mirror, tags, "--no-walk", "--filter=tree:0")
    return await _write_pack(mirror, objects, folder) if objects else None


async def pack_commit(mirror: Mirror, commit: str, folder: Path) -> Path:
    """Write a pack of the commit and its files."""
    return await _write_pack(mirror, await _objects(mirror, [commit], "--no-walk"), folder)


async def _write_pack(mirror: Mirror, objects: bytes, folder: Path) -> Path:
    options = ("--quiet", "--delta-base-offset")
    name = await mirror.git("pack-objects", *options, str(folder / "pack"), stdin=objects)
    return folder / f"pack-{name.text}.pack"


async def _objects(mirror: Mirror, revs: Sequence[str], *options: str) -> bytes:
    listing = as_lines(revs).encode()
    return await mirror.query("rev-list", "--objects", *options, "--stdin", stdin=listing)
