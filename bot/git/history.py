"""The part of a repository's past that a sandbox gets: recent, tagged, and ending at base."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.git.merge import is_ancestor
from bot.git.mirror import Mirror

RECENT = 1_000
BACK_TO_TAG = 10_000
"""How far to go for the latest tags: tools work out a version from one, and a bisect needs one."""
TAGS = 3


@dataclass(frozen=True)
class History:
    base: str
    commits: frozenset[str]
    shallow: frozenset[str]
    """The commits whose parents are left out."""
    tags: Mapping[str, str]
    """Each ref, and the object that it names."""

    @property
    def ids(self) -> frozenset[str]:
        return self.commits.union(self.tags.values())


@dataclass(frozen=True)
class Held:
    """What a snapshot has already: the commit that it was set up at, and its history's ids."""

    base: str
    ids: frozenset[str]


async def recent_history(mirror: Mirror, base: str) -> History:
    parents = await _parents(mirror, RECENT, base)
    if _edge(parents) and (tag := await _earlier_tag(mirror, base)):
        parents |= await _parents(mirror, BACK_TO_TAG, base, f"^refs/tags/{tag}")
    # The cut is made one step further out. Made at a merge, it would hide both of its sides.
    edge = _edge(parents)
    commits = edge.union(parents)
    shallow = edge | (commits & await mirror.shallow_commits())
    return History(base, commits, shallow, await _tags(mirror, commits))


async def _earlier_tag(mirror: Mirror, base: str) -> str:
    """The one that is TAGS releases back, or the first there is."""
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


def _edge(parents: Mapping[str, Sequence[str]]) -> frozenset[str]:
    return frozenset(parent for each in parents.values() for parent in each) - parents.keys()


async def _tags(mirror: Mirror, commits: frozenset[str]) -> dict[str, str]:
    done = await mirror.git.attempt("show-ref", "--tags", "--dereference")
    ids = {line[41:]: line[:40] for line in done.text.split("\n") if line}
    return {
        ref: sha
        for ref, sha in ids.items()
        if not ref.endswith("^{}") and ids.get(ref + "^{}", sha) in commits
    }


async def is_behind(mirror: Mirror, held: Held, history: History) -> bool:
    """Whether all that the snapshot holds is in base's past, and so may be kept."""
    return held.base in history.commits or await is_ancestor(mirror, held.base, history.base)


async def pack(
    mirror: Mirror, history: History, tree: str, held: Held | None, folder: Path
) -> Path | None:
    """Write a pack of what the history and the tree need beyond `held`, if they need anything."""
    missing = history.ids - held.ids if held else history.ids
    commits, tags = sorted(missing & history.commits), sorted(missing - history.commits)
    # Trees are listed, not commits, so that git has no parents to wander into.
    trees = [tree, *(f"{commit}^{{tree}}" for commit in commits)]
    if held:
        trees.append(f"^{held.base}^{{tree}}")
    objects = _lines(commits) + await _objects(mirror, trees)
    if tags:
        objects += await _objects(mirror, tags, "--no-walk", "--filter=tree:0")
    if not objects:
        return None
    options = ("--quiet", "--delta-base-offset")
    name = await mirror.git("pack-objects", *options, str(folder / "pack"), stdin=objects)
    return folder / f"pack-{name.text}.pack"


async def _objects(mirror: Mirror, revs: Sequence[str], *options: str) -> bytes:
    done = await mirror.git("rev-list", "--objects", *options, "--stdin", stdin=_lines(revs))
    return done.output


def _lines(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
