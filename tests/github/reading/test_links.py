import pytest

from bot.github.reading.links import CiLink, FileLink, IssueLink, links_in

SITE = "https://github.com"
ONE = IssueLink("acme/app", 1)


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("Part of #1; see there, and #1 again", ONE),
        ("(GH-1)", ONE),
        ("_#1_", ONE),
        ("Acme/App#1.", ONE),
        ("other/lib.js#22", IssueLink("other/lib.js", 22)),
        (f"See {SITE}/acme/app/issues/1.", ONE),
        ("<https://www.github.com/acme/app/pull/1/files?w=1>", ONE),
        (f"[#2]({SITE}/acme/app/issues/1)", ONE),
        (f"{SITE}/a/b/issues/1#issuecomment-5", IssueLink("a/b", 1, "issues/comments/5")),
        (f"{SITE}/a/b/pull/1#discussion_r5", IssueLink("a/b", 1, "pulls/comments/5")),
        (f"{SITE}/a/b/pull/1/files#r5", IssueLink("a/b", 1, "pulls/comments/5")),
        (f"{SITE}/a/b/pull/1#pullrequestreview-5", IssueLink("a/b", 1, "pulls/1/reviews/5")),
        (f"{SITE}/a/b/actions/runs/7?pr=1", CiLink("a/b", "7")),
        (f"{SITE}/a/b/actions/runs/7/attempts/2", CiLink("a/b", "7/attempts/2")),
        (f"{SITE}/a/b/actions/runs/7/job/8#step:4:1", CiLink("a/b", "7", "8")),
        (f"{SITE}/a/b/runs/8?check_suite_focus=true", CiLink("a/b", job="8")),
        (f"{SITE}/a/b/pull/1/checks?check_run_id=8", CiLink("a/b", job="8")),
        (f"[a]({SITE}/user-attachments/files/9/a%20b.log)", FileLink("9", "a b.log")),
        (f"{SITE}/a/b/files/9/a.tar.gz", FileLink("9", "a.tar.gz")),
    ],
)
def test_a_link_is_found_in_each_form(text, link):
    assert links_in(text, SITE, "acme/app") == [link]


@pytest.mark.parametrize(
    "text",
    [
        "`#1`",
        "```\n#1 0x00 in main\n```",
        "Trace:\n\n    #1 0x00 in main",
        "<pre>#1</pre>",
        "<!-- #1 -->",
        "&#1; #1a2b3c #000 page#1 HIGH-1",
        "[#1](https://example.org/tracker/1)",
        "https://example.org/acme/app/issues/1#1",
        "https://github.com.example.org/acme/app/issues/1",
        f"{SITE}/acme/../issues/1",
        "https://[bad/acme/app/issues/1",
    ],
)
def test_code_and_lookalikes_are_not_links(text):
    assert links_in(text, SITE, "acme/app") == []
