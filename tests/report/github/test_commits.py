import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain import Revision, Work
from bot.git import Identity
from bot.report import commit_messages, title
from bot.run.branch import CommitStyle
from tests.report.samples import OUTCOME, REDACT, SECRET, TASK, everywhere, vary

FRAGMENTS = [
    *["fixes", "Closed:", " ", "\n", "#9", "a/b#9", "GH-9", "https://github.com/a/b/issues/9"],
    *["[", "]", "skip ci", "[ci skip]", "[no ci]", "@me", "x" * 60, "Co-authored-by: a <a@b.c>"],
    *["skip-checks: true", "<!-- reprobot", SECRET],
]
ACTED_ON = re.compile(
    r"\b(close[sd]?|fix(e[sd])?|resolve[sd]?)\b:?\s*(#\d|a/b#\d|gh-\d|https:)"
    r"|\[(skip ci|ci skip|no ci)\]|(?<!\w)@\w|^co-authored-by:|\bskip-checks:|<!--|" + SECRET,
    re.IGNORECASE | re.MULTILINE,
)


def test_an_ordinary_change_has_these_messages():
    assert title(TASK, OUTCOME, redact=REDACT) == "Widen the accumulator"
    assert commit_messages(TASK, OUTCOME, redact=REDACT) == (
        "Test: Widen the accumulator\n\n"
        "Failing until the next commit:\n\n- tests/test_sum.py::test_large\n\nSee #12.\n",
        "Widen the accumulator\n\n"
        "`sum_array` accumulated in 32 bits, so large sums wrapped.\n\nSee #12.\n",
        "Apply suggestions from review\n",
    )


def test_a_commit_has_the_summary_without_the_pull_request_templates_form():
    template = "# Thanks!\n\n- [ ] ran the tests\n\n## Why\n"
    summary = "# Thanks!\n\nIt wrapped.\n\n- [x] ran the tests\n\n## Why\n\n- 32 bits"
    outcome = vary(OUTCOME, template=template, summary=summary)
    assert commit_messages(TASK, outcome, redact=REDACT).fix == (
        "Widen the accumulator\n\nIt wrapped.\n\n- 32 bits\n\nSee #12.\n"
    )


def test_the_missing_test_of_someones_fix_is_not_committed_as_the_fix():
    outcome = vary(OUTCOME, work=Work(base="a" * 40, test=b"+a", whole=b"+a"))
    messages = commit_messages(vary(TASK, first_goal="test"), outcome, redact=REDACT)
    assert messages.fix.startswith("Test: Widen the accumulator\n")


def test_a_conventional_title_gives_a_conventional_test_commit():
    test, fix, _ = commit_messages(
        vary(TASK, number=None), vary(OUTCOME, title="fix(sum)!: widen"), redact=REDACT
    )
    assert test.startswith("test(sum): widen\n\n")
    assert fix.startswith("fix(sum)!: widen\n\n")
    assert "#" not in test + fix


@pytest.mark.parametrize("kind", ["ci", "style", "revert"])
def test_every_type_of_title_is_known(kind):
    test, *_ = commit_messages(
        TASK, vary(OUTCOME, title=f"{kind}(a,b): call f(x): once"), redact=REDACT
    )
    assert test.startswith("test(a,b): call f(x): once\n")


def test_a_merge_of_a_long_branch_leaves_room_for_a_skip_marker():
    _, message, _ = commit_messages(
        vary(TASK, revision=Revision(merge="b" * 240)), OUTCOME, redact=REDACT
    )
    assert len(message.partition("\n")[0]) == 120


@pytest.mark.parametrize(
    ("given_title", "issue_title", "expected"),
    [
        (" ", "Large sums\nwrap", "Large sums wrap"),
        ("", "", "Untitled change"),
        ("Fix #99 [skip ci]", "", "Fix issue #99 (skip ci)"),
        ("Support @property", "", "Support \N{FULLWIDTH COMMERCIAL AT}property"),
        ("x" * 300, "", "x" * 119 + "…"),
        ("Drop ghp_" + "a" * 36, "", "Drop [redacted]"),
    ],
)
def test_a_title_is_one_short_harmless_line(given_title, issue_title, expected):
    assert (
        title(vary(TASK, title=issue_title), vary(OUTCOME, title=given_title), redact=REDACT)
        == expected
    )


@pytest.mark.parametrize(
    "summary",
    ["Why.\n\nSigned-off-by: maintainer <m@example.org>\nCause: x", "word " * 14 + "\n\nAcked:y"],
)
def test_git_finds_no_trailer(summary, tmp_path):
    def trailers(message):
        command = ["git", "interpret-trailers", "--parse"]
        return subprocess.check_output(command, input=message, text=True, cwd=tmp_path)

    _, message, _ = commit_messages(
        vary(TASK, number=None), vary(OUTCOME, summary=summary), redact=REDACT
    )
    assert trailers(f"Subject\n\n{summary}\n")
    assert trailers(message) == ""


def test_a_summary_cannot_pass_for_the_patch_of_a_mailed_commit():
    _, message, _ = commit_messages(
        TASK, vary(OUTCOME, summary="Why.\n---\ndiff --git a/x b/x"), redact=REDACT
    )
    assert "Why.\n ---\n diff --git a/x b/x" in message


@settings(max_examples=150)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=10).map("".join), st.booleans())
def test_github_acts_on_nothing_in_a_title_or_message(value, is_conventional):
    style = CommitStyle(is_conventional)
    outcome, _, task = everywhere(value)
    subject = title(task, outcome, redact=REDACT, style=style)
    assert "\n" not in subject
    for text in subject, *commit_messages(task, outcome, redact=REDACT, style=style):
        assert not ACTED_ON.search(text)


def test_only_the_harness_signs_off_and_git_reads_its_line_as_a_trailer(tmp_path):
    style = CommitStyle(signer=Identity("app[bot]", "1+app[bot]@example.org"))
    outcome = vary(OUTCOME, summary="Why.\n\nSigned-off-by: maintainer <m@example.org>")
    for message in commit_messages(TASK, outcome, redact=REDACT, style=style):
        command = ["git", "interpret-trailers", "--parse"]
        trailers = subprocess.check_output(command, input=message, text=True, cwd=tmp_path)
        assert trailers == "Signed-off-by: app[bot] <1+app[bot]@example.org>\n"
