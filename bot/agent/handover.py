"""Continuing in a fresh conversation when one is nearly full, since history may not be edited."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from bot.agent.conversation import Conversation
from bot.agent.tool_context import ToolContext
from bot.domain import Plan, Post
from bot.domain.events import AssistantTurn, HandedOver, Reproduced, UserTurn
from bot.git import BadChange
from bot.redaction import Redactor
from bot.text import clip, decode, printable
from prompts import say

NEARLY_FULL = 0.8
_REQUEST_KEY = "hand-over"
_MIN_REPLIES = 3
"""Replies needed before a hand-over, so that an overlong opening cannot cause a loop of them."""


async def ask_if_full(conversation: Conversation, tokens: int) -> None:
    replies = sum(isinstance(turn, AssistantTurn) for turn in conversation.turns)
    if conversation.prompt_tokens() >= tokens * NEARLY_FULL and replies >= _MIN_REPLIES:
        await conversation.tell_once(_REQUEST_KEY, say("hand_over"))


def note_in(turns: Sequence[UserTurn | AssistantTurn], redact: Redactor) -> HandedOver | None:
    """Return the hand-over note, or None until the model has replied to the request for one."""
    asked = (
        i
        for i, turn in enumerate(turns)
        if isinstance(turn, UserTurn) and _REQUEST_KEY in turn.relays
    )
    since = turns[next(asked, len(turns)) + 1 :]
    replies = [turn for turn in since if isinstance(turn, AssistantTurn) and turn.content]
    if not replies:
        return None
    note = "\n".join(block.get("text", "") for block in replies[-1].content).strip()
    blocks = (block for turn in since if isinstance(turn, UserTurn) for block in turn.content)
    results = [clip(block["content"], 2_000) for block in blocks if block["type"] == "tool_result"]
    text = say("note", note=note, results=results[-3:]).strip()
    return HandedOver(note=redact(text), is_written=not results)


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
