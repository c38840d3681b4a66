import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest

from standins.claude import call, say
from standins.claude.console import InvalidReply, read_reply, unseen_parts

STRING = {"type": "string"}
SCHEMAS = {
    "bash": {
        "type": "object",
        "properties": {"command": STRING, "timeout": {"type": "integer"}},
        "required": ["command"],
    },
    "write": {"type": "object", "properties": {"path": STRING, "content": STRING}},
}
TOOLS = [{"name": name, "input_schema": schema} for name, schema in SCHEMAS.items()]
TASK = {"role": "user", "content": "Fix the sum."}
REQUEST = {
    "model": "claude-sonnet-5-6",
    "max_tokens": 1000,
    "system": "You fix bugs.",
    "tools": TOOLS,
    "messages": [TASK],
}


@pytest.mark.parametrize(
    ("typed", "step"),
    [
        ('bash {"command": "ls", "timeout": 5}', call("bash", command="ls", timeout=5)),
        ('bash{"command": "ls"}', call("bash", command="ls")),
        ("bash {command: ls -l}", call("bash", command="ls -l")),
        ("\n\nbash command: ls -l", call("bash", command="ls -l")),
        ('bash {\n\t"command": "ls"\n}\n.', call("bash", command="ls")),
        ("write\ncontent: |\n  a\n\n  .\n    b\n.", call("write", content="a\n\n.\n  b\n")),
        ("write\n.", call("write")),
        ("!launch {at: dawn}", call("launch", at="dawn")),
        ("All done.", say("All done.")),
        ("Written", say("Written")),
        ("say bash is broken", say("bash is broken")),
    ],
)
def test_a_typed_reply_becomes_a_step(typed, step):
    assert read_reply(iter(typed.split("\n")).__next__, SCHEMAS) == step


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ('bsah {"command": "ls"}', "Did you mean bash"),
        ("bsah ls", "Did you mean bash"),
        ("wirte\npath: a\n.", "Did you mean write"),
        ("launch at: dawn", "The tools are: bash, write"),
        ('bash {"command": "ls"', "neither JSON nor YAML"),
        ("bash ls -l", "name: value"),
        ("bash {cmd: ls}", "no argument cmd"),
        ("bash {1: a, cmd: ls}", "no argument 1"),
        ("bash {timeout: 5}", "Missing: command"),
        ("bash command: true", "should be of type string"),
        ("command: ls", "Begin with the name of a tool"),
        (".", "Begin with the name of a tool"),
    ],
)
def test_a_typo_is_explained_and_uses_up_its_lines(typed, advice):
    lines = iter([*typed.split("\n"), "next"])
    with pytest.raises(InvalidReply, match=advice):
        read_reply(lines.__next__, SCHEMAS)
    assert list(lines) == ["next"]


def test_interleaved_conversations_are_each_introduced_once():
    review = REQUEST | {"system": "You review."}
    more = [{"role": "assistant", "content": "Typed."}, {"role": "user", "content": "Go on."}]
    assert "You review." in "\n".join(unseen_parts(review, [REQUEST]))
    later = REQUEST | {"messages": [TASK, *more]}
    assert list(unseen_parts(later, [REQUEST, review])) == ["----- user -----\nGo on."]
    assert "Typed." in "\n".join(unseen_parts(later, []))


class Player:
    """The console's process, with its input on a FIFO that is reopened for each reply."""

    def __init__(self, fifo):
        os.mkfifo(fifo)
        self.fifo = fifo
        reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
        os.set_blocking(reader, True)
        command = [sys.executable, "-m", "standins.claude"]
        self.process = subprocess.Popen(command, stdin=reader, stdout=subprocess.PIPE, text=True)
        os.close(reader)

    def read_until(self, words):
        seen = ""
        while words not in seen:
            line = self.process.stdout.readline()
            assert line, seen
            seen += line
        return seen

    def type(self, text):
        self.fifo.write_text(text + "\n")


@pytest.fixture
def player(tmp_path):
    player = Player(tmp_path / "replies")
    with player.process:
        yield player
        player.process.kill()


def test_a_conversation_can_be_played_through_a_fifo(player):
    url, key = (line.split("=")[1] for line in player.read_until("API_KEY").splitlines())
    sdk = anthropic.Anthropic(base_url=url, api_key=key, max_retries=0, timeout=30)

    def stream(request):
        with sdk.messages.stream(**request) as events:
            return events.get_final_message()

    with sdk, ThreadPoolExecutor() as pool:
        with pytest.raises(anthropic.BadRequestError):
            stream(REQUEST | {"messages": []})
        assert "messages" in player.read_until("refused with 400")

        pending = pool.submit(stream, REQUEST)
        shown = player.read_until("reply>")
        assert all(words in shown for words in ("You fix bugs.", "tool write", "Fix the sum."))
        player.type("bsah command: ls")
        assert "Did you mean bash?" in player.read_until("reply>")
        player.type("bash\ncommand: ls\n.")
        reply = pending.result()
        assert reply.content[-1].input == {"command": "ls"}

        result = {"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": "\x1b[2Ja"}
        messages = [TASK, reply.to_param(), {"role": "user", "content": [result]}]
        with sdk.messages.stream(**REQUEST | {"messages": messages}):
            shown = player.read_until("reply>")
        assert shown.endswith("===== request 2 =====\n----- result -----\n\\x1b[2Ja\nreply>\n")
        player.read_until("stopped waiting")

        pending = pool.submit(sdk.messages.create, **REQUEST | {"messages": messages})
        assert "nothing new" in player.read_until("reply>")
        player.type("All done.")
        assert pending.result().content[-1].text == "All done."

    player.process.send_signal(signal.SIGINT)
    assert player.process.wait() == 0
