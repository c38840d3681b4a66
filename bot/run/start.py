"""A run's starting commit: merging the base or applying suggestions, before any model call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.domain import Task, Thread
from bot.git import Entry, Mirror
from bot.git.merge import has_commit, merge, renames, scratch_commit
from bot.run.prepare import Source
from bot.run.reviewed_lines import Whereabouts, apply, locate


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

    def needs_model(self, task: Task) -> bool:
        if task.goal in ("fix", "repair") or self.conflicts:
            return True
        return not all(
            thread.id in self.applied and thread.suggestion and thread.suggestion.alone
            for thread in task.threads
        )


async def start_of(task: Task, source: Source) -> Start:
    mirror, head = source.mirror, source.head
    if not head or not task.has_pull_request:
        return Start(source.base)
    if task.goal == "merge" and not await mirror.is_ancestor(source.base, head):
        merged = await merge(mirror, head, source.base)
        commit = await scratch_commit(mirror, merged.tree, [head, source.base], "Merge the base")
        return Start(commit, merged=source.base, conflicts=merged.conflicts)
    tree, applied = await _with_suggestions(mirror, head, task.threads)
    commit = await scratch_commit(mirror, tree, [head], "Apply suggestions") if applied else head
    threads = (*task.threads, *(task.revision.other_threads if task.revision else ()))
    places = {each.id: await locate(mirror, each, source.base, commit) for each in threads}
    return Start(commit, applied, places=places)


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
