import codecs

import pytest

from bot.domain import Suggestion
from bot.run.reviewed_lines import apply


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


SAVED_AS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "utf-16-le"),
    (b"", "cp1252"),
]


def suggest(line, text, data):
    return apply(Suggestion(commit="", start=line, end=line, text=text, alone=True), data, data)


@pytest.mark.parametrize(("mark", "encoding"), SAVED_AS)
@pytest.mark.parametrize("line", [1, 2, 3])
@pytest.mark.parametrize("last", ["", "\r\n"])
def test_a_file_from_a_windows_editor_keeps_every_other_byte(mark, encoding, line, last):
    def saved(lines):
        return mark + ("\r\n".join(lines) + last).encode(encoding)

    lines = ["# Le café coûte très cher", "price = 3  ", "print(price)"]
    after = [*lines[: line - 1], "# 5 €", "# déjà", *lines[line:]]
    assert suggest(line, "# 5 €\n# déjà\n", saved(lines)) == saved(after)


@pytest.mark.parametrize(
    ("data", "line", "text", "after"),
    [
        (b"\xef\xbb\xbfa\r\nb", 1, "\ufeffx\n", b"\xef\xbb\xbfx\r\nb"),
        (b"\xef\xbb\xbfa\r\nb", 1, "", b"\xef\xbb\xbfb"),
        (b"a\nb\r\nc\n", 2, "é\n", "a\né\r\nc\n".encode()),
        (
            "\u010a\u0a41\u0100\nb\n".encode("utf-16"),
            2,
            "x\n",
            "\u010a\u0a41\u0100\nx\n".encode("utf-16"),
        ),
        ("# Le café coûte\r\nb\r\n".encode("cp1252"), 2, "→\n", None),
    ],
)
def test_a_suggestion_is_stored_as_the_file_is_or_left_to_the_model(data, line, text, after):
    assert suggest(line, text, data) == after
