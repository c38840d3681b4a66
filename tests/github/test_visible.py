import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.github.visible import visible, visible_line
from tests.report.rendering import render


def as_tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


FAMILY = "👨\u200d👩\u200d👧"
SCOTLAND = "\U0001f3f4" + as_tags("gbsct\x7f")
NEED_JOINERS = [
    FAMILY,
    SCOTLAND,
    "🏳\ufe0f\u200d🌈 ❤\ufe0f 1\ufe0f\u20e3 🧑🏽\u200d💻 ‼\ufe0f ℹ\ufe0f",  # noqa: RUF001
    "می\u200cخواهم",  # noqa: RUF001
    "क्\u200dष",
]


@pytest.mark.parametrize(
    ("typed", "seen"),
    [
        ("a <!-- hidden --> b", "a  b"),
        ("a\r\n<!--\r\nhidden\r\n\r\n```\r\nhidden\r\n```\r\n-->\r\nb", "a\r\n\r\nb"),
        ("a\n\n<!-- never closed\n\nhidden", "a\n\n"),
        ("<div><!--\n\n`hidden`\n\n<div>-->b", "<div>b"),
        ("> - a <!-- hidden\n>   hidden --> b", "> - a  b"),
        ("a <?hidden?> <!HIDDEN x> <![CDATA[hidden]]>b", "a   b"),
        ('![hidden `too`](a.png "hidden")', "![](a.png)"),
        ("[![hidden](a.png)](b 'hidden')", "[![](a.png)](b)"),
        ("[31m" * 30 + "![hidden](a.png)", "[31m" * 30 + "![](a.png)"),
        ("a [](#hidden) b", "a  b"),
        ("![hidden][i]\n\n[i]: a.png\n  'hidden'", "![][i]\n\n[i]: a.png"),
        ("[//]: # (hidden)\n[x]: javascript:hidden\n[y]: ( 'hidden'\na", "\n\n\na"),
        ("[a]\n\n[a]: first\n[A]: hidden", "[a]\n\n[a]: first\n"),
        ("a <!-- [x] --> `[x]`\n\n[x]: hidden", "a  `[x]`\n\n"),
        ("a[^1]\n\n[^1]: seen\n[^2]: hidden words\n\n    hidden", "a[^1]\n\n[^1]: seen\n"),
        ('<img alt="hidden" src="a.png" src=hidden title=hidden>', '<img src="a.png">'),
        ("> <div\n> title='hidden > hidden'>a", "> <div>a"),
        ('<div title="\n\nhidden', ""),
        ("a <hidden words>b</hidden>", "a b"),
        (
            "<video src=a.mp4>hidden</video> <template>hidden</template>",
            "<video src=a.mp4></video> ",
        ),
        ("my <template> breaks", "my  breaks"),
        ("| a |\n|---|\n| b \\| <!-- hidden --> | hidden |", "| a |\n|---|\n| b \\|  | "),
        ("```python hidden\ncode\n```", "```python\ncode\n```"),
        (f"a\u200b\u202e\u2060\ufeff\xad\0b{as_tags('hidden')}", "ab"),
        ("a&#8203;&#x202E;&zwj;&shy;&ZeroWidthSpace;&#xE0041;b", "ab"),
        ("<div>a&#8203b&#x0000000200B;c&shyd", "<div>abcd"),
        ("a\u200db\u200cc\ufe0f", "abc"),
        ("😀\ufe0f\ufe01\U000e0100\u200d\u200da", "😀\ufe0fa"),
        ("\U0001f3f4" + as_tags("hidden\x7f"), "\U0001f3f4"),
    ],
)
def test_what_a_reader_cannot_see_is_removed(typed, seen):
    assert visible(typed) == seen


@pytest.mark.parametrize(
    "typed",
    [
        "\\`<!-- hidden -->`",
        "`a\n\n<!-- hidden -->`",
        "a\n    <!-- hidden -->",
        "[x]: y\n    <!-- hidden -->",
        "<div>\n```\n<!-- hidden -->\n```",
        "\u200b```\n<!-- hidden -->",
        "a | b\n-|-\n`c | <!-- hidden -->`",
        "<!-- a|hidden\n-|-",
        "http://a.example/`<!-- hidden -->`",
        "`` `a` `<!-- hidden -->`",
        f"a {'`' * 1001}<!-- hidden -->{'`' * 1001}",
    ],
)
def test_text_that_only_looks_like_code_is_not_spared(typed):
    assert "hidden" not in render(typed).text()
    assert "hidden" not in visible(typed)


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "# Title\r\n\r\n* a  \r\n  _b_\t&amp; &lt;!-- c --&gt;\r\n\r\n1) d\r",
        "```html\r\n<!-- a -->\u200b &#8203;\0\r\n![b](c 'd')\r\n```\r\n",
        "> 1. ~~~\n>    <!-- a -->\n\n\t<!-- b -->\u202e\n",
        "`<!-- a -->` and ``![b](c)`\u200b\n&zwj;``",
        "| a |\n|---|\n| `<b x=y> \\| c` |",
        "\\<!-- a --> \\&#8203; &#8203 <!-- never closed, in a sentence",
        "[a](https://b.example/?c=1&shy=2) <https://d.example> ![](e.png) [f][g]\n\n[g]: /h",
        "<details><summary>Log</summary>\n\n```\n<module>\n```\n\n</details>",
        "a < b and c > d, <script>shown()</script>, x[0](1",
        *NEED_JOINERS,
    ],
)
def test_everything_else_stays_as_it_was_typed(typed):
    assert visible(typed) == typed


FRAGMENTS = [
    *["W", "W", "W ", " ", "\n", "\r\n", "\n\n", "\t", "    ", "> ", "- ", "# ", "\\", "\u200b"],
    *["`", "``", "\n```\n", "<!--", "-->", "<!-- W -->", "<div>", "<b title='W'>"],
    *["[", "![", "]", "](u)", '](u "W")', "[r]", "\n\n[r]: u 'W'\n", "\n\na|b\n-|-\n", "|"],
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_the_model_gets_the_same_words_as_a_reader_of_githubs_rendering(template):
    numbers = itertools.count()
    typed = re.sub("W", lambda _: f"w{next(numbers)}x", template)
    page = render(typed)
    addresses = [a.get(key, "") for _, a, _ in page.elements for key in ("href", "src", "class")]
    words = re.compile(r"w\d+x").findall
    assert set(words(visible(typed))) == set(words(" ".join([page.text(), *addresses])))


@pytest.mark.parametrize(
    "tangle",
    [
        ">" * 100 + " ![hidden](a)",
        "- " * 100 + "![hidden](a)",
        "> # a\nb\n" * 500 + "<!-- hidden -->",
    ],
    ids=["quotes", "lists", "quadratic"],
)
def test_what_is_too_tangled_to_read_is_left_out_and_said_to_be(tangle):
    seen = visible(f"Before.\n\n{tangle}")
    assert seen.startswith("Before.\n")
    assert "hidden" not in seen
    assert "The rest is left out" in seen


@pytest.mark.parametrize("unit", ["[", "![", "<!--", "<a b='", "`a``", "&#0", "\u200d"])
def test_the_longest_comment_of_hostile_text_is_read_to_its_end(unit):
    seen = visible("a " + unit * (65_000 // len(unit)) + "\n\nLast <!-- hidden -->words.")
    assert seen.endswith("\n\nLast words.")


def test_a_title_loses_only_its_invisible_characters():
    assert visible_line(f" a\u200b\u202eb{as_tags('hidden')}\r\nc ") == "ab c"
    for title in ["<!-- a --> ![b](c) &#8203;", *NEED_JOINERS]:
        assert visible_line(title) == title
