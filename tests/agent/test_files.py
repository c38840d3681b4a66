import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from bot.agent.tools.files import PAGE_CHARACTERS, TextFile, placeholder_in


def edited(data, old, new):
    file = TextFile.of(data)
    (span,) = file.find(old)
    return file.replace(span, new).text.encode(file.encoding)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "b", "x\ny", b"a\r\nx\r\ny\r\nc\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nx", b"a\r\nb\nx\r\n"),
        (b"a\r\nb", "\nb", "\nx\ny", b"a\r\nx\r\ny"),
        (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
        ("\ufeffa\r\né".encode("utf-16-le"), "a", "b", "\ufeffb\r\né".encode("utf-16-le")),
        ("\ufeffa\né".encode("utf-16-be"), "a", "b", "\ufeffb\né".encode("utf-16-be")),
        ("\ufeffab\né".encode("utf-32-le"), "ab", "c", "\ufeffc\né".encode("utf-32-le")),
        ("# It prints “a”\n".encode("cp1252"), "“a”", "“b”", "# It prints “b”\n".encode("cp1252")),
        (
            "# テストが失敗する".encode("cp932"),
            "失敗",
            "成功",
            "# テストが成功する".encode("cp932"),
        ),
        (b"\x1b[0m plain", "plain", "é", "\x1b[0m é".encode()),
        (b"\x82\xa0\x0c\na\n", "a\n", "", b"\x82\xa0\x0c\n"),
    ],
)
def test_an_edit_keeps_the_encoding_and_line_ends(before, old, new, after):
    assert edited(before, old, new) == after


@given(st.binary(), st.binary())
def test_an_edit_keeps_every_other_byte(head, tail):
    assume(not head.startswith((b"\xff\xfe", b"\xfe\xff")) and b"<OLD>" not in head + tail)
    assert edited(head + b"<OLD>" + tail, "<OLD>", "<NEW>") == head + b"<NEW>" + tail


def test_overlapping_matches_are_ambiguous():
    assert len(TextFile("aaa").find("aa")) == 2


def test_rewriting_a_file_keeps_its_conventions():
    assert TextFile("\ufeffa\r\nb\r\n").rewrite("a\nc\n").text == "\ufeffa\r\nc\r\n"


def test_pages_add_up_to_the_whole_file():
    lines = ["short"] * 700 + ["x" * (2 * PAGE_CHARACTERS + 5), "", "last"]
    file = TextFile("\n".join(lines))
    seen, start, column = {}, 1, 1
    while (page := file.page(start, 0, column)).lines:
        for number, text in page.lines:
            seen[number] = seen.get(number, "") + text
        start, column = (page.last, page.next_column) if page.next_column else (page.last + 1, 1)
    assert list(seen.values()) == lines


@pytest.mark.parametrize(
    "line",
    [
        "... existing code ...",
        "// ... rest of the method",
        "/* existing code... */",
        "# … unchanged",
    ],
)
def test_a_placeholder_is_noticed_unless_it_was_there_before(line):
    assert placeholder_in(f"a\n  {line}\nb", "a") == line
    assert placeholder_in(f"b\n{line}", f"a\n{line}") is None


@pytest.mark.parametrize(
    "line",
    ["...", "  ...rest,", "  ...existing,", "  ...remaining", "# existing code relies on it"],
)
def test_real_code_is_not_a_placeholder(line):
    assert placeholder_in(line, "") is None
