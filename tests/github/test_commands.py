import pytest

from bot.github.commands import find_command, is_for_someone_else, suggestion_in

ME = "reprobot[bot]"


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
def test_a_quoted_or_incidental_command_is_ignored(body):
    assert find_command(body, ME) is None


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
