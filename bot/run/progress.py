"""What a fresh conversation is told of the work of earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from bot.agent.tool_context import ToolContext
from bot.domain import Plan, Post
from bot.domain.events import Reproduced
from bot.git import BadChange
from bot.text import clip, decode, printable


@dataclass(frozen=True)
class Progress:
    """The work of earlier conversations, summarised for a fresh one."""

    note: str
    plan: Plan | None
    reproduced: Reproduced | None
    posts: Sequence[Post]
    diff: str
    untracked: Sequence[str]

    @classmethod
    async def of(cls, context: ToolContext) -> Self | None:
        view = context.journal.view
        if not any(reply.is_turn for reply in view.replies("task")):
            return None
        diff, untracked = await _changes(context)
        # A token is about three characters, so the diff and the note get a tenth of the room each.
        characters = context.limits.context // 3
        return cls(
            note=printable(clip(view.handover_note, characters)),
            plan=view.plan,
            reproduced=view.reproduced,
            posts=list(view.exchanges()),
            diff=printable(clip(diff, characters)).rstrip(),
            untracked=[printable(path) for path in untracked[:30]],
        )


async def _changes(context: ToolContext) -> tuple[str, Sequence[str]]:
    try:
        change = await context.working_copy.capture()
    except BadChange as error:
        return str(error), ()
    patch = await context.mirror.git("diff-tree", "-r", "--patch", context.start, change.tree)
    return decode(patch.output), change.untracked
