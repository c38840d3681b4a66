import pytest

from bot.github.commands import SlashCommand, is_for_someone_else, read_command, suggestion_in

ME = "reprobot[bot]"


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("/agent", SlashCommand("start")),
        ("  /AGENT \t Stop. ", SlashCommand("stop")),
        ("/agent\u00a0retry please", SlashCommand("retry")),
        ("Looks fine.\r\n/agent approve\r\n\r\nThanks", SlashCommand("approve")),
        ("@Reprobot status", SlashCommand("status")),
        ("/agent base `Rel/#1+a,b`", SlashCommand("base", "Rel/#1+a,b")),
        ("/agent forget #3", SlashCommand("forget", "3")),
        ("/agent remember: use `x`\nand y", SlashCommand("remember", "use `x` and y")),
        ("/agent stop using globals", SlashCommand("instruction")),
        ("/agent base it on the old one", SlashCommand("instruction")),
        ("/agent forget the cache", SlashCommand("instruction")),
        ("/agent\nrename it", SlashCommand("instruction")),
        ("Could you rename it, @reprobot[bot]?", SlashCommand("instruction")),
    ],
)
def test_a_command_is_read_forgivingly(body, command):
    assert read_command(body, ME) == command


@pytest.mark.parametrize(
    "body",
    [
        "> /agent stop",
        "> They said\n/agent stop",
        "```\n/agent stop\n```",
        "    /agent stop",
        "`/agent stop`",
        "`a\n/agent stop\n`",
        "<pre>\n/agent stop\n</pre>",
        "<code>@reprobot</code>",
        "<!--\n/agent stop\n-->",
        "Say /agent stop to stop it.",
        "/agents stop",
        "/agent/main.py is the file",
        "`@reprobot` and @reprobot-two and me@reprobot",
    ],
)
def test_a_quoted_or_incidental_one_is_not(body):
    assert read_command(body, ME) is None


def test_who_a_comment_is_for():
    assert is_for_someone_else("> old\n\n@colleague thoughts?", ME)
    assert not is_for_someone_else("@colleague @reprobot thoughts?", ME)
    assert not is_for_someone_else("`@cache` would do", ME)
    assert not is_for_someone_else("Do as @colleague says", ME)


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("```suggestion\r\n\tx = 1\r\n```", ("\tx = 1\n", True)),
        ("Drop it:\n```suggestion\n```", ("", False)),
        ("````suggestion\n```\n````", ("```\n", True)),
        ("> ```suggestion\n> x\n> ```", None),
        ("```suggestion\na\n```\nor\n```suggestion\nb\n```", None),
    ],
)
def test_a_suggestion_is_read_exactly(body, found):
    assert suggestion_in(body) == found
