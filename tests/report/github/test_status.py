from typing import get_args

import pytest

from bot.domain import OutcomeKind, Plan, Reason
from bot.domain.events import Planned, Stage, StageBegan, WorkSaved
from bot.report import progress
from tests.report.rendering import render
from tests.report.samples import (
    ON_THEIR_PULL,
    OUTCOME,
    PULL_URL,
    REDACT,
    TASK,
    end,
    ended,
    ran,
    vary,
    with_proof,
)

RETRY = "say /agent retry"
PATCH = b"diff --git a/sum.py b/sum.py\n--- a/sum.py\n+++ b/sum.py\n@@ -1 +1 @@\n-a\n+b\n"
LATE = vary(TASK, left_out=("a comment by stranger, written after the label",))


def test_progress_shows_the_stage_the_ticks_and_what_was_left_out():
    events = [
        StageBegan(stage="plan"),
        Planned(plan=Plan(steps=("Look",))),
        StageBegan(stage="fix"),
        Planned(plan=Plan(steps=("Look", "Fix"), done=1)),
    ]
    assert progress(LATE, events, redact=REDACT) == (
        "### ⏳ Working on the fix\n\n"
        "prepare → plan → reproduce → **fix** → prove → review\n\n"
        "### Plan\n\n- [x] Look\n- [ ] Fix\n\n"
        "Not shown to the model:\n\n- a comment by stranger, written after the label"
    )


def test_progress_changes_with_each_stage_and_not_with_each_command():
    journals = [[], *([StageBegan(stage=stage)] for stage in get_args(Stage))]
    comments = [progress(TASK, events, redact=REDACT) for events in journals]
    assert len({comment.partition("\n")[0] for comment in comments}) == len(journals)
    assert progress(TASK, [*journals[1], ran()], redact=REDACT) == comments[1]


def test_a_proved_run_points_to_its_pull_request_and_keeps_what_was_left_out():
    assert end(OUTCOME, [ran(), WorkSaved(patch=PATCH)], LATE, pull_url=PULL_URL) == (
        "### ✅ Proved\n\n"
        f"[The pull request]({PULL_URL}) is ready for review.\n\n"
        "The fix turns 1 test from failing to passing.\n\n"
        "Not shown to the model:\n\n- a comment by stranger, written after the label\n\n"
        "3 min 12 s · $0.41 · scripted-model"
    )


def test_a_draft_says_why_it_is_one():
    outcome = with_proof(
        "unproved", verdict="unproved", reasons=(Reason(code="not_red", detail=""),)
    )
    text = render(end(outcome, pull_url=PULL_URL)).text()
    assert "a draft pull request" in text
    assert "No test fails without the fix and passes with it." in text
    assert RETRY in text
    assert "/agent claim" not in text
    assert "`/agent claim refactor`" in end(outcome, task=ON_THEIR_PULL, pull_url=PULL_URL)


@pytest.mark.parametrize(
    "kind",
    [
        k
        for part in get_args(OutcomeKind)
        for k in get_args(part)
        if k not in ("answered", "reproduced", "waiting")
    ],
)
def test_every_outcome_says_what_happened_and_what_it_cost(kind):
    page = render(end(vary(OUTCOME, kind=kind)))
    assert page.texts("p")[0].endswith(".")
    assert not page.texts("p")[0].startswith("Next:")
    assert RETRY in page.text()
    assert page.texts("p")[-1] == "3 min 12 s · $0.41 · scripted-model"


@pytest.mark.parametrize(
    ("code", "happened", "advice"),
    [
        ("budget_usd", "limit on cost", "budget.usd"),
        ("budget_minutes", "limit on time", "budget.minutes"),
        ("budget_turns", "limit on turns", "budget.turns"),
        ("stuck", "repeating a call", "point to the cause"),
        ("no_submit", "without submitting", "point to the cause"),
        ("no_test", "no test can show", "say how"),
        ("gave_up", "gave up", "point to the cause"),
        ("question", "has a question", "Answer it"),
        ("refusal", "declined", "Rewording"),
        ("context_full", "too long", "smaller ones"),
        ("model_error", "no usable reply", "API key"),
        ("sandbox_error", "sandbox", "check its sandbox"),
        ("git_error", "git command failed", "show the message"),
        ("clone_failed", "could not be copied", "check its sandbox"),
        ("bad_change", "made into a commit", "To go on"),
        ("no_recipe", "could not work out", "setup and test"),
        ("setup_failed", "Installing", "setup in .github/reprobot.yml"),
        ("broken_base", "No test passes", "network.allow"),
        ("bad_config", "has a mistake", "default branch"),
        ("workflow_files", ".github/workflows/", "Apply the diff"),
        ("push_refused", "refused the push", "agent/"),
        ("github_error", "request to GitHub", "permissions"),
        ("internal_error", "bug of its own", "its log"),
        ("moon_phase", "could not be finished. Reason: moon_phase.", "To go on"),
    ],
)
def test_every_reason_has_its_cause_its_detail_and_its_remedy(code, happened, advice):
    story, _, next_step = (
        render(end(ended("failed", code, "The detail."))).text().partition("Next:")
    )
    assert happened in story
    assert "The detail." in story
    assert advice in next_step
    assert RETRY in next_step


def test_waiting_shows_the_question_and_how_to_answer():
    page = render(end(ended("waiting", "question", "Should `f` round?\n\n- up\n- down")))
    assert page.texts("blockquote")[0].split() == ["Should", "f", "round?", "up", "down"]
    assert "Answer in a comment." in page.text()


@pytest.mark.parametrize(("kind", "code"), [("waiting", "question"), ("not_reproduced", "gave_up")])
def test_a_run_from_the_command_line_is_not_told_of_labels_or_comments(kind, code):
    text = end(ended(kind, code, "Why."), on_github=False)
    assert "run `reprobot fix` again" in text
    assert "label" not in text
    assert "comment" not in text


def test_not_reproduced_shows_what_was_tried_and_what_would_help():
    outcome = ended("not_reproduced", "gave_up", "Sums up to 2^40 are right.")
    page = render(end(outcome, [ran("python try.py", "1099511627776")]))
    assert page.texts("blockquote")[0].strip() == "Sums up to 2^40 are right."
    assert "Ran python try.py → exit 0: 1099511627776" in page.texts("li")
    assert "It would help to add these to the issue: the exact input" in page.text()


def test_work_without_a_pull_request_is_shown_as_its_last_diff():
    events = [WorkSaved(patch=b"diff --git a/old b/old\n"), WorkSaved(patch=PATCH)]
    page = render(end(ended("failed", "push_refused"), events))
    assert page.texts("summary") == ["The diff: 1 file changed"]
    assert page.texts("pre") == [PATCH.decode()]
    assert "diff" not in end(ended("failed", "push_refused"), [*events, WorkSaved(patch=b"")])


def test_binary_content_is_left_out_of_the_diff_and_bad_bytes_are_marked():
    binary = b"diff --git a/a.png b/a.png\nGIT binary patch\nliteral 3\nKcmZQzWC8#H\n\n"
    page = render(end(ended("stopped", "x"), [WorkSaved(patch=binary + PATCH + b"+caf\xe9\n")]))
    assert page.texts("pre") == [
        f"diff --git a/a.png b/a.png\n(binary content not shown)\n{PATCH.decode()}+caf\ufffd\n"
    ]


def test_a_long_diff_is_cut_at_a_line_and_says_where_the_whole_is():
    page = render(end(ended("stopped", "x"), [WorkSaved(patch=PATCH + b"+another line\n" * 9_000)]))
    assert page.texts("pre")[0].endswith("\n+another line\n")
    assert "The whole diff is in the run's journal." in page.text()
