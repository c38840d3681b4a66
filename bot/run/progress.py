"""What a fresh conversation is told of the work of earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from bot.agent.tool_context import ToolContext
from bot.domain import Outcome, Plan, Post
from bot.domain.events import Reproduced
from bot.git import BadChange
from bot.text import clip, decode, printable

FAILURES_SHOWN = 3


@dataclass(frozen=True)
class Failure:
    """How another attempt ended, and what it tried."""

    attempt: int
    causes: str
    summary: str
    diff: str

    @classmethod
    def of(cls, outcome: Outcome, characters: int) -> Self:
        reasons = filter(None, [outcome.reason, *(outcome.proof.reasons if outcome.proof else ())])
        causes = "\n".join(f"{reason.code}: {reason.detail}" for reason in reasons)
        diff = decode(outcome.work.whole) if outcome.work else ""
        parts = (clip(text, characters // 3) for text in (causes, outcome.summary, diff))
        return cls(outcome.attempt, *(printable(part).rstrip() for part in parts))


@dataclass(frozen=True)
class Progress:
    """The work of earlier conversations, summarised for a fresh one."""

    is_continued: bool
    """Whether this attempt has had a conversation. If not, it has only the inherited tests."""
    failures: Sequence[Failure]
    note: str
    plan: Plan | None
    reproduced: Reproduced | None
    posts: Sequence[Post]
    diff: str
    untracked: Sequence[str]

    @classmethod
    async def of(cls, context: ToolContext) -> Self | None:
        view = context.journal.view
        is_continued = any(reply.is_turn for reply in view.replies("task"))
        others = view.attempts.others[-FAILURES_SHOWN:]
        if not (is_continued or others):
            return None
        diff, untracked = await _changes(context)
        # A token is about three characters, so the diff, note and failures each get a tenth.
        characters = context.limits.context // 3
        return cls(
            is_continued=is_continued,
            failures=[Failure.of(each, characters // len(others)) for each in others],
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
