import pytest

from bot.domain import Suggestion
from bot.run.start import apply


@pytest.mark.parametrize(
    ("then", "now", "lines", "text", "after"),
    [
        (b"a\nb\nc\n", b"new\na\nb\nc\n", (2, 2), "x\ny\n", b"new\na\nx\ny\nc\n"),
        (b"a\r\nb\r\n", b"a\r\nb\r\n", (1, 2), "x\ny\n", b"x\r\ny\r\n"),
        (b"a\r\nb", b"a\r\nb", (2, 2), "x\ny\n", b"a\r\nx\r\ny"),
        (b"a\n\xe9\nc\n", b"a\n\xe9\nc\n", (1, 1), "", b"\xe9\nc\n"),
        (b"a\nb\nc\n", b"a\nB\nc\n", (1, 2), "x\n", None),
        (b"a\n", b"a\n", (5, 5), "x\n", None),
    ],
)
def test_a_suggestion_replaces_just_the_lines_that_the_reviewer_saw(then, now, lines, text, after):
    suggestion = Suggestion(commit="", start=lines[0], end=lines[1], text=text, alone=True)
    assert apply(suggestion, then, now) == after
