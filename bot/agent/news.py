"""Passing on to the model what maintainers have said since its last turn."""

from bot.agent.conversation import Conversation, text_block
from bot.agent.tools.shell import Shell
from bot.events import Ended, Heard, Said
from bot.text import printable
from prompts import render


async def relay(conversation: Conversation, shell: Shell) -> None:
    journal = conversation.journal
    told = {key for said in journal.all(Said) for key in said.relays}
    for heard in journal.all(Heard):
        if heard.key in told:
            continue
        before = journal.events[: journal.events.index(heard)]
        pause = before[-1].outcome if before and isinstance(before[-1], Ended) else None
        output = None
        if heard.approval and heard.approval.code == "approve_command":
            output = (await shell.bash(heard.approval.detail)).text
        text = printable(journal.redact(render("news", heard=heard, pause=pause, output=output)))
        content = [text_block(text), *conversation.images(heard.posts)]
        await conversation.say(content, relays=[heard.key])
