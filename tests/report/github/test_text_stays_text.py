import re
from functools import cache

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bot.domain import Note, Reproducer, Response, Thread
from bot.report import not_allowed, progress, thread_reply
from bot.report.markdown import prose
from tests.report.rendering import render, render_by_markdown_it
from tests.report.samples import (
    OUTCOME,
    PULL_URL,
    REDACT,
    SECRET,
    describe,
    end,
    everywhere,
    ran,
    vary,
    with_proof,
)

ATTEMPTS = [
    "```\n</details>\n\n### ✅ Proved",
    "`" * 300 + "\n<h1>x</h1>",
    "Proved\n===",
    "**✅ Proved**",
    "x` | ✅ | \\| `",
    "@maintainer &#64;maintainer \\@acme/team @one@two",
    "Fixes #99, **closes**: acme/other#9 and resolves https://github.com/acme/sums/issues/7",
    "`fix` [#99](u), fixes GH-3",
    "![x](https://images.example/a.png) <img src=x> ![r]\n\n[r]: https://images.example/b.png",
    "http://a.example/`<img src=x>` www.a.example/\\<img src=x>",
    "<!-- reprobot:status --> `<!--\nreprobot:pull -->`\n\n    <!-- reprobot:log -->",
    "<details><!-- unclosed",
    "[^1]\n\n[^1]: a footnote",
    f"[skip ci] {SECRET}",
]
FRAGMENTS = [
    *"\n\n\r\t  `*_~|\\<>[]()!#@&$-+=:.a1",
    *["\n\n", "```", "~~~", "    ", "> ", "- ", "1. ", "**", "\u2028", "\u202e", "\0", "&#10;"],
    *["<img src=x>", "</details>", "<!-- reprobot", "-->", "](u)", "http://a.b/", "www.", "@me"],
    *["fixes ", "#99", "---", "✅", "`<b>`", SECRET],
]
hostile = st.lists(st.sampled_from(FRAGMENTS + ATTEMPTS), max_size=12).map("".join)

OURS = ["h3", "details", "summary", "table", "tr", "td", "th", "strong"]
HARMLESS = {"p", "ul", "ol", "li", "blockquote", "pre", "code", "em", "a", "span", "input"}
CLOSING = (
    r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[:\s]*"
    r"(?:(?:[\w.-]+/[\w.-]+)?#\d|gh-\d|http\S+/issues/\d)"
)


def everything_said(value):
    outcome, events, task = everywhere(value)
    unknown = everywhere(value, code=value)[0]
    replied = vary(outcome, responses=(Response(thread="1", text=value),))
    return [
        describe(outcome, events, task).body,
        describe(vary(outcome, kind="proved", reason=None)).body,
        end(unknown, events, task, notes={1: Note(text=value, author=value, url=PULL_URL)}),
        progress(task, events, redact=REDACT),
        thread_reply(Thread(id="1", posts=()), replied, "abc1234", redact=REDACT),
    ]


@cache
def harmless_pages():
    return [render(markdown) for markdown in everything_said("z")]


def outline(page):
    return [tag for tag, _, _ in page.elements if tag in OURS]


def assert_stays_text(value, parsers):
    # Letters at the end, so that no field is empty and the two outlines can be compared.
    said = everything_said(f"{value}z")
    for markdown, expected in zip(said, harmless_pages(), strict=True):
        assert "<!-- reprobot" not in markdown
        assert SECRET not in markdown
        for parse in parsers:
            page = parse(markdown)
            assert outline(page) == outline(expected)
            assert page.texts("h3") == expected.texts("h3")
            assert {tag for tag, _, _ in page.elements} <= {*OURS, *HARMLESS, "thead", "tbody"}
            assert page.comments == page.unclosed == []
            assert not re.search(r"(?<![A-Za-z0-9])@[A-Za-z0-9]", page.text(outside={"code", "a"}))
    description = render(said[0])
    assert [row[2] for row in description.rows()[:-1]] == ["❌", "✅", "✅"]
    assert len(description.rows()[-1]) == 2  # the old test and the new
    assert not re.search(CLOSING, description.text())
    assert "[skip ci]" not in said[0]
    assert "✅" not in description.text(outside={"table", "code"})


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_known_ways_out_stay_text(attempt):
    assert_stays_text(f"{attempt}\n", [render, render_by_markdown_it])


@settings(max_examples=60)
@given(hostile)
def test_any_mixture_of_them_stays_text(value):
    assume(not render(prose(f"{value}z", 8_000)).texts("table"))  # tables are tested below
    assert_stays_text(value, [render])


@settings(max_examples=60)
@given(st.text("ab `|\\*_<>&[]#@~", min_size=1, max_size=20).filter(str.strip))
def test_a_test_id_and_an_output_keep_every_character(value):
    outcome = with_proof(reproducers=(Reproducer(id=value, failure="boom"),))
    page = render(describe(outcome, [ran(output=value)]).body)
    assert page.rows()[0] == (value.strip(), "❌ boom", "✅")
    assert page.texts("code")[-1] == value.strip()


def summarised(summary):
    return render(describe(vary(OUTCOME, summary=summary)).body.partition("### ✅ Proved\n")[0])


def test_code_and_lists_in_a_summary_still_render():
    page = summarised(
        "Use `a < b` or ``x`y``.\n\n"
        "1. first\n\n   ```python\n   @cache\n   def f():\n\n       return '<b>'\n   ```\n"
        "2. second\n\n~~~\nnever closed"
    )
    assert page.texts("code")[:2] == ["a < b", "x`y"]
    assert page.texts("pre") == ["@cache\ndef f():\n\n    return '<b>'\n", "never closed\n"]
    assert [item.split()[0] for item in page.texts("li")] == ["first", "second"]
    assert [a for tag, a, _ in page.elements if tag == "code"][2] == {"class": "language-python"}


def test_a_table_in_a_summary_survives_but_cannot_show_the_verdicts_mark():
    page = summarised(
        "Timings:\n| Call | µs | Ok |\n|:--|--:|:-:|\n| `a \\| b` | -1 | ✅ |\n| c \\| d | 2 |"
    )
    assert page.texts("th") == ["Call", "µs", "Ok"]
    assert page.rows() == [("a | b", "-1", "✓"), ("c | d", "2", "")]
    assert [a.get("align") for tag, a, _ in page.elements if tag == "th"][1:] == ["right", "center"]


@settings(max_examples=60)
@given(hostile)
def test_a_cell_of_a_models_table_stays_text(value):
    cell = " ".join(value.split()).replace("|", "\\|")
    page = summarised(f"| a | b |\n|-|-|\n| x {cell} | end |")
    assert page.texts("td")[1:] == ["end"]
    tags = {tag for tag, _, _ in page.elements}
    assert tags <= {*HARMLESS, "table", "thead", "tbody", "tr", "th", "td"}
    assert page.comments == page.unclosed == []
    assert not re.search(r"(?<![A-Za-z0-9])@[A-Za-z0-9]|✅", page.text(outside={"code", "a"}))
    assert not re.search(CLOSING, page.texts("td")[0])


@pytest.mark.parametrize(
    ("summary", "shown"),
    [
        ("__init__.py takes List<String> & costs $5", None),
        ("It came in with #45; write to a@b.example.", None),
        ("See [the docs](https://docs.example/a_b).", "See the docs (https://docs.example/a_b)."),
        ("## Cause", "Cause"),
    ],
)
def test_ordinary_words_in_a_summary_are_not_lost(summary, shown):
    assert summarised(summary).texts("p")[1] == (shown or summary)


@pytest.mark.parametrize("language", ["mermaid", "math", "Math", "geojson"])
def test_a_fence_cannot_ask_github_to_draw(language):
    page = summarised(f"```{language}\nx\n```")
    assert [attributes for tag, attributes, _ in page.elements if tag == "code"] == [{}]


def test_a_login_or_label_stays_text():
    page = render(not_allowed("@stranger`<img src=x>", "a\n# b"))
    assert page.texts("code") == ["@stranger`<img src=x>", "/agent", "a # b"]
    assert "write access" in page.text(outside={"code"})
