"""A run's starting commit: after any merge, cherry-pick or suggestion, and before the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.domain import OtherPull, Task, Thread
from bot.errors import ReprobotError
from bot.git import Entry, Mirror
from bot.git.cherry_pick import Picked, cherry_pick, is_on, picks_of
from bot.git.merge import has_commit, merge, renames, scratch_commit
from bot.run.prepare import Source
from bot.run.reviewed_lines import Whereabouts, apply, locate
from bot.text import clip, printable

_ORIGINAL_LIMIT = 30_000


class NoBackport(ReprobotError):
    code = "no_backport"


@dataclass(frozen=True)
class Start:
    commit: str
    """The commit that the model works on top of."""
    applied: tuple[str, ...] = ()
    """The threads whose suggestions are applied in `commit`."""
    merged: str | None = None
    conflicts: tuple[str, ...] = ()
    places: Mapping[str, Whereabouts | None] = field(default_factory=dict)
    """Where each thread's code is in `commit`, by the thread's id."""
    picked: tuple[Picked, ...] = ()
    """In a backport, the cherry-picks that lead to `commit`."""
    original: str = ""
    """In a backport, the diff that was merged."""

    def needs_model(self, task: Task) -> bool:
        if task.goal in ("fix", "reproduce", "test", "finish", "repair") or self.conflicts:
            return True
        return not all(
            thread.id in self.applied and thread.suggestion and thread.suggestion.alone
            for thread in task.threads
        )


async def start_of(task: Task, source: Source) -> Start:
    mirror, head = source.mirror, source.head
    if task.goal == "backport" and task.other_pull:
        return await _backported(mirror, task.other_pull, source.base)
    if not head or not task.has_pull_request:
        return Start(head or source.base)
    if task.goal == "merge" and not await mirror.is_ancestor(source.base, head):
        merged = await merge(mirror, head, source.base)
        commit = await scratch_commit(mirror, merged.tree, [head, source.base], "Merge the base")
        return Start(commit, merged=source.base, conflicts=merged.conflicts)
    tree, applied = await _with_suggestions(mirror, head, task.threads)
    commit = await scratch_commit(mirror, tree, [head], "Apply suggestions") if applied else head
    threads = (*task.threads, *(task.revision.other_threads if task.revision else ()))
    places = {each.id: await locate(mirror, each, source.base, commit) for each in threads}
    return Start(commit, applied, places=places)


async def _backported(mirror: Mirror, pull: OtherPull, base: str) -> Start:
    """Cherry-pick a merged pull request onto `base`. Raises NoBackport."""
    assert pull.merge_commit
    picks = await picks_of(mirror, pull.merge_commit, pull.head)
    if not picks:
        raise NoBackport(
            "It was merged by a fast-forward, so git cannot tell which commits are its own. "
            "Cherry-pick them by hand."
        )
    picked = [] if await is_on(mirror, picks, base) else await cherry_pick(mirror, picks, base)
    if not picked or (picked[-1].tree == await mirror.tree(base) and not picked[-1].conflicts):
        raise NoBackport("That branch has this change already.")
    diff = await mirror.git("diff-tree", "-p", picks[0].before, picks[-1].after, "--")
    return Start(
        await scratch_commit(mirror, picked[-1].tree, [base], f"Cherry-pick #{pull.number}"),
        conflicts=picked[-1].conflicts,
        picked=tuple(picked),
        original=printable(clip(diff.output.decode(errors="replace"), _ORIGINAL_LIMIT)),
    )


async def _with_suggestions(
    mirror: Mirror, head: str, threads: Sequence[Thread]
) -> tuple[str, tuple[str, ...]]:
    tree, applied = await mirror.tree(head), []
    for thread in threads:
        suggestion = thread.suggestion
        if not (suggestion and await has_commit(mirror, suggestion.commit)):
            continue
        path = (await renames(mirror, suggestion.commit, head)).get(thread.path, thread.path)
        entry = (await mirror.files(tree)).get(path)
        if not (entry and entry.is_file):
            continue
        then, now = await mirror.read(suggestion.commit, thread.path), await mirror.read(tree, path)
        if then and now and (data := apply(suggestion, then, now)) is not None:
            tree = await mirror.with_entries(
                tree, {path: Entry(entry.mode, await mirror.store(data))}
            )
            applied.append(thread.id)
    return tree, tuple(applied)
