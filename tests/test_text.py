import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.text import decode, first_few, listed

FILES = [
    "# {}\nlabel: agent\nsetup: pip install -e .\n",
    "instructions: {}\n",
    "# {}\nANTHROPIC_API_KEY=dummy-Zk3qP0x9Lw7Vb2Nn5Rt8\nREPROBOT_APP_ID=12\n",
    "# Sum is wrong\n\n{}\n\n```python\n>>> add(1, 2)\n4\n```\n",
]
WESTERN = ["Réglages", "José", "año", "à la carte", "naïve", "Müller", "configuração", "£5", "5 €"]
WESTERN += ["Don\u2019t", "“agent”", "wait…", "Søren", "20 °C"]
JAPANESE = ["合計が間違っています", "テストが失敗する", "変更履歴を更新してください"]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
UNICODE += ["utf-32", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize(
    ("encoding", "phrases"),
    [
        *((encoding, [*WESTERN, *JAPANESE, "Настройки", "🎉", "plain"]) for encoding in UNICODE),
        ("cp1252", WESTERN),
        ("shift_jis", JAPANESE),
    ],
)
def test_a_short_file_reads_as_it_was_typed(encoding, phrases):
    texts = [file.format(phrase) for file in FILES for phrase in phrases]
    assert [decode(text.replace("\n", "\r\n").encode(encoding)) for text in texts] == texts


MISLEADING = ["GIF89a", "%PDF-", "+AGE-", "~{", "\x1b$B", "\x1b[0m", "# coding: utf-16\n"]
MISLEADING += ['<meta charset="shift_jis">', '<?xml version="1.0" encoding="cp1252"?>']


@given(
    st.lists(
        st.sampled_from(MISLEADING)
        | st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"))
    ).map("".join)
)
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_file_is_seen(encoding):
    text = "a line of plain text\n" * 20_000 + "café\n"
    assert decode(text.encode(encoding))[-5:] == "café\n"


@given(st.binary())
def test_any_bytes_give_text_with_unix_line_ends(data):
    assert b"\r" not in decode(data).encode()


def test_a_long_list_ends_with_how_many_are_left_out():
    assert (listed([], 2), listed(["a", "b"], 2)) == ("", "a, b")
    assert listed(["a", "b", "c"], 2) == "a, b and 1 more"
    assert first_few(["a"] * 1_001, 1) == ["a", "and 1,000 more"]
