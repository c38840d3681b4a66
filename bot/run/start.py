"""A run's starting commit: merging the base or applying suggestions, before any model call."""

import difflib
import io
from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain import Suggestion, Task, Thread
from bot.git import Entry, Mirror
from bot.git.merge import has_commit, merge, scratch_commit
from bot.run.prepare import Source


@dataclass(frozen=True)
class Start:
    commit: str
    """The commit that the model works on top of."""
    applied: tuple[str, ...] = ()
    """The threads whose suggestions are applied in `commit`."""
    merged: str | None = None
    conflicts: tuple[str, ...] = ()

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
    if not applied:
        return Start(head)
    return Start(await scratch_commit(mirror, tree, [head], "Apply suggestions"), applied)


async def _with_suggestions(
    mirror: Mirror, head: str, threads: Sequence[Thread]
) -> tuple[str, tuple[str, ...]]:
    tree, applied = await mirror.tree(head), []
    for thread in threads:
        entry = (await mirror.files(tree)).get(thread.path) if thread.suggestion else None
        if not (thread.suggestion and entry and entry.is_file):
            continue
        known = await has_commit(mirror, thread.suggestion.commit)
        then = await mirror.read(thread.suggestion.commit, thread.path) if known else None
        now = await mirror.read(tree, thread.path)
        if then and now and (data := apply(thread.suggestion, then, now)) is not None:
            tree = await mirror.with_entries(
                tree, {thread.path: Entry(entry.mode, await mirror.store(data))}
            )
            applied.append(thread.id)
    return tree, tuple(applied)


def apply(suggestion: Suggestion, then: bytes, now: bytes) -> bytes | None:
    """Apply a suggestion to `now`, following moved lines. Return None if they have changed."""
    old, lines = _lines(then), _lines(now)
    first, stop = suggestion.start - 1, suggestion.end
    blocks = difflib.SequenceMatcher(None, old, lines, autojunk=False).get_matching_blocks()
    shift = next((b - a for a, b, size in blocks if a <= first < stop <= a + size), None)
    if shift is None:
        return None
    line_end = (
        b"\r\n" if lines[max(min(first + shift, len(lines) - 2), 0)].endswith(b"\r\n") else b"\n"
    )
    new = suggestion.text.encode().replace(b"\n", line_end)
    if not old[stop - 1].endswith(b"\n"):
        new = new.removesuffix(line_end)
    return b"".join([*lines[: first + shift], new, *lines[stop + shift :]])


def _lines(data: bytes) -> list[bytes]:
    return io.BytesIO(data).readlines()
