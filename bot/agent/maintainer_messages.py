"""Forwarding maintainers' new messages to the model."""

from bot.agent.conversation import Conversation, text_block
from bot.agent.tools.shell import Shell
from bot.text import printable
from prompts import render, say


async def forward_messages(conversation: Conversation, shell: Shell) -> None:
    view = conversation.journal.view
    restart = view.sandbox_replaced_at
    if restart and not conversation.has_forwarded(key := f"sandbox {restart}"):
        await conversation.add_user_turn([text_block(say("new_sandbox"))], relays=[key])
    told = view.forwarded
    for heard in view.messages:
        if heard.key in told:
            continue
        pause, output = view.pause_before(heard), None
        if heard.approval and heard.approval.code == "approve_command":
            output = (await shell.bash(heard.approval.detail)).text
        text = render("news", heard=heard, pause=pause, output=output)
        content = [
            text_block(printable(conversation.redact(text))),
            *conversation.images(heard.posts),
        ]
        await conversation.add_user_turn(content, relays=[heard.key])
