"""Going on in a fresh conversation when one is nearly full, since history may not be edited."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from bot.agent.conversation import Conversation, text_block
from bot.agent.desk import Desk
from bot.domain import Plan, Post
from bot.events import HandedOver, Heard, Planned, Replied, Reproduced, Said
from bot.text import clip, decode, printable
from prompts import say

NEARLY_FULL = 0.8
_ASKED = "hand-over"
_FEWEST_REPLIES = 3
"""An opening that is itself too long must not lead to one hand-over after another."""


async def ask_if_full(conversation: Conversation, tokens: int) -> None:
    if conversation.prompt_tokens() < tokens * NEARLY_FULL or conversation.was_told(_ASKED):
        return
    if sum(isinstance(turn, Replied) for turn in conversation.turns) >= _FEWEST_REPLIES:
        await conversation.say([text_block(say("hand_over"))], relays=[_ASKED])


def note_in(turns: Sequence[Said | Replied]) -> str | None:
    """None until the model has been asked and has replied, whether with a note or with calls."""
    asked = (i for i, turn in enumerate(turns) if isinstance(turn, Said) and _ASKED in turn.relays)
    since = turns[next(asked, len(turns)) + 1 :]
    replies = [turn for turn in since if isinstance(turn, Replied) and turn.content]
    if not replies:
        return None
    note = "\n".join(block.get("text", "") for block in replies[-1].content).strip()
    blocks = (block for turn in since if isinstance(turn, Said) for block in turn.content)
    results = [clip(block["content"], 2_000) for block in blocks if block["type"] == "tool_result"]
    return say("note", note=note, results=results[-3:]).strip()


@dataclass(frozen=True)
class Progress:
    """What a fresh conversation has to know of those before it."""

    note: str
    plan: Plan | None
    reproduced: Reproduced | None
    posts: Sequence[Post]
    diff: str
    untracked: Sequence[str]

    @classmethod
    async def of(cls, desk: Desk, tokens: int) -> Self | None:
        journal = desk.journal
        if not any(reply.about == "task" for reply in journal.all(Replied)):
            return None
        handed, planned = journal.last(HandedOver), journal.last(Planned)
        told = {key for said in journal.all(Said) for key in said.relays}
        change = await desk.draft.capture()
        patch = await desk.mirror.git("diff-tree", "-r", "--patch", desk.start, change.tree)
        # A token is about three characters, so the diff and the note get a tenth of the room each.
        return cls(
            note=printable(clip(handed.note, tokens // 3)) if handed else "",
            plan=planned.plan if planned else None,
            reproduced=journal.last(Reproduced),
            posts=[p for heard in journal.all(Heard) if heard.key in told for p in heard.posts],
            diff=printable(clip(decode(patch.output), tokens // 3)).rstrip(),
            untracked=[printable(path) for path in change.untracked[:30]],
        )
