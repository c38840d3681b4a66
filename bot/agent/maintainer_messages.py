"""Forwarding maintainers' new messages to the model."""

from bot.agent.conversation import Conversation, text_block
from bot.agent.tools.shell import Shell
from bot.domain.events import Began, Ended, MaintainerMessage, UserTurn
from bot.text import printable
from prompts import render, say


async def forward_messages(conversation: Conversation, shell: Shell) -> None:
    journal = conversation.journal
    if (key := _sandbox_replacement_key(conversation)) and not conversation.has_forwarded(key):
        await conversation.add_user_turn([text_block(say("new_sandbox"))], relays=[key])
    told = {key for said in journal.all(UserTurn) for key in said.relays}
    for heard in journal.all(MaintainerMessage):
        if heard.key in told:
            continue
        before = journal.events[: journal.events.index(heard)]
        pause = before[-1].outcome if before and isinstance(before[-1], Ended) else None
        output = None
        if heard.approval and heard.approval.code == "approve_command":
            output = (await shell.bash(heard.approval.detail)).text
        text = printable(journal.redact(render("news", heard=heard, pause=pause, output=output)))
        content = [text_block(text), *conversation.images(heard.posts)]
        await conversation.add_user_turn(content, relays=[heard.key])


def _sandbox_replacement_key(conversation: Conversation) -> str | None:
    """Return a key for the last sandbox replacement, if any, unless a pause explains it."""
    events, opening = conversation.journal.events, conversation.opening
    for index in range(len(events) - 1, 0, -1):
        if events[index] is opening:
            break
        if isinstance(events[index], Began):
            return None if isinstance(events[index - 1], MaintainerMessage) else f"sandbox {index}"
    return None
