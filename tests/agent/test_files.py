import gzip
import io
import random

import PIL.Image
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from bot.agent.tools.files import PAGE_CHARACTERS, TextFile, encoded, placeholder_in, show
from bot.agent.tools.toolbox import Refused


def edited(data, old, new):
    file = TextFile.of(data)
    (span,) = file.find(old)
    return encoded("file", file, file.replace(span, new))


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


SHIFT_JIS = "# -*- coding: shift_jis -*-\n"


@pytest.mark.parametrize("comment", ["", "# 誤差\n", "# ﾂｱ\n"])  # the last is valid UTF-8 too
def test_a_file_is_read_and_edited_in_the_encoding_that_it_declares(comment):
    data = f"{SHIFT_JIS}{comment}sign = '+'\n".encode("shift_jis")

    assert comment.strip() in show("a.py", data, 1, 0, 1).text
    assert edited(data, "+", "±") == f"{SHIFT_JIS}{comment}sign = '±'\n".encode("shift_jis")


@pytest.mark.parametrize("character", ["é", "¥"])  # the codec writes the second as a backslash
def test_a_character_that_the_declared_encoding_lacks_is_refused(character):
    with pytest.raises(Refused, match="shift_jis, which cannot hold"):
        edited(f"{SHIFT_JIS}sign = '+'\n".encode(), "+", character)


def test_the_stored_bytes_follow_a_declaration_that_is_new_or_removed():
    text = f"{SHIFT_JIS}sign = '±'\n"

    assert encoded("new.py", TextFile(""), TextFile(text)) == text.encode("shift_jis")
    assert edited(text.encode("shift_jis"), SHIFT_JIS, "") == "sign = '±'\n".encode()


@pytest.mark.parametrize("name", ["hex", "utf-16", "nonsense"])
def test_a_declaration_that_cannot_be_true_is_ignored(name):
    assert edited(f"# coding: {name}\na".encode(), "\na", "\né") == f"# coding: {name}\né".encode()


def picture(kind, size=(30, 20), mode="RGB", colour="red"):
    PIL.Image.new(mode, size, colour).save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "media_type", "size", "colour"),
    [
        (picture("PNG"), "image/png", (30, 20), (255, 0, 0)),
        (picture("GIF"), "image/gif", (30, 20), (255, 0, 0)),
        (picture("BMP"), "image/png", (30, 20), (255, 0, 0)),
        (picture("PNG", (4000, 20), "RGBA", (0, 0, 0, 0)), "image/png", (2000, 10), (255,) * 3),
    ],
    ids=["png", "gif", "bmp", "wide and transparent"],
)
def test_an_image_is_shown_in_a_form_that_the_api_accepts(data, media_type, size, colour):
    image = show("a", data, 1, 0, 1).image
    seen = PIL.Image.open(io.BytesIO(image.data))

    assert (image.media_type, seen.get_format_mimetype()) == (media_type, media_type)
    assert (seen.size, seen.convert("RGB").getpixel((0, 0))) == (size, colour)


@pytest.mark.parametrize("data", [picture("PNG")[:50], picture("TIFF")], ids=["cut off", "tiff"])
def test_an_image_that_cannot_be_shown_gets_a_line(data):
    with pytest.raises(Refused, match=r"^a \(image/\w+\) cannot be shown: it is damaged"):
        show("a", data, 1, 0, 1)


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (gzip.compress(random.Random(0).randbytes(500)), "application/gzip"),
        (b"%PDF-1.4\n1 0 obj\n", "application/pdf"),
        (b"\0\1\xff", "application/octet-stream"),
    ],
    ids=["gzip", "pdf", "unknown"],
)
def test_any_other_binary_file_gets_a_line_that_says_what_it_is(data, kind):
    assert show("a", data, 1, 0, 1).text.startswith(f"a is a binary file ({kind}).")


@pytest.mark.parametrize("data", ["a line\r\n".encode("utf-16"), b"\x1b[1ma line\x1b[0m\n" * 9])
def test_text_with_control_bytes_is_still_text(data):
    assert "a line" in show("a", data, 1, 0, 1).text


@pytest.mark.parametrize(
    ("before", "after", "diff"),
    [
        ("", "a\nb\n", "@@ -0,0 +1,2 @@\n+a\n+b"),
        ("", "a", "@@ -0,0 +1 @@\n+a"),
        ("a\n", "b\n", "@@ -1 +1 @@\n-a\n+b"),
        ("a\n", "", "@@ -1 +0,0 @@\n-a"),
    ],
)
def test_a_diff_numbers_lines_as_git_does(before, after, diff):
    assert TextFile(before).diff(TextFile(after)) == diff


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
