"""Tests of our check run: its annotations, its link and its buttons."""

import pytest

from bot.domain import Check, Outcome, Post, Proof
from bot.redaction import Redactor
from bot.report.github.check_run import MOST_ANNOTATIONS, check_report

pytestmark = pytest.mark.anyio

OUTSIDER = Post(author="stranger", role="outsider", text="Try this.")


def places(scene):
    return [(each["path"], each["start_line"]) for each in scene.repo.checks.runs[-1].annotations]


def buttons(scene):
    return [each["label"] for each in scene.repo.checks.runs[-1].actions]


async def test_findings_are_annotations_only_on_lines_that_exist(scene):
    there = [("two", 2), ("two", 0), ("no end", 1)]
    missing = [("two", 3), ("feeds", 2), ("empty", 0), ("gone", 1), ("", 0), ("../a", 1)]
    scene.findings = [("ruff", *place) for place in there + missing]
    await scene.publish({"two": "a\nb\n", "no end": "a", "feeds": "a\fb\rc\n", "empty": ""})

    assert places(scene) == [("two", 2), ("two", 1), ("no end", 1)]
    assert "Not shown on a line: 6 findings." in scene.repo.checks.runs[-1].output["summary"]


@pytest.mark.parametrize("has_arrived", [False, True])
async def test_annotations_go_fifty_a_request_and_once_each_through_a_fault(scene, has_arrived):
    scene.findings = [("ruff", "long", line) for line in range(1, 121)]
    scene.github.faults.fail("PATCH", "*/check-runs/*", 502, after_write=has_arrived)
    run = await scene.begin({"long": "x\n" * 120})
    await run.publish()
    await run.publish()

    assert len(scene.repo.checks.runs) == 1
    assert places(scene) == [("long", line) for line in range(1, 121)]


def test_annotations_fit_githubs_limits_hide_secrets_and_put_the_review_first():
    checks = (
        Check.of("n" * 300, [("a", line, "😀" * 20_000) for line in range(1, 301)]),
        Check.of("review", [("a", 9, "Why is it hunter2-hunter2?")]),
    )
    outcome = Outcome(kind="proved", proof=Proof(verdict="proved", checks=checks))
    report = check_report(outcome, {"a": 300}, redact=Redactor(["hunter2-hunter2"]))

    first, second, *_ = report.annotations
    assert (first.level, first.line, "hunter2" in first.message) == ("notice", 9, False)
    assert (len(second.title), len(second.message.encode()) < 65_535) == (255, True)
    assert len(report.annotations) == MOST_ANNOTATIONS
    assert "Not shown on a line: 51 findings." in report.summary


async def test_the_check_links_to_its_run_and_has_only_the_buttons_that_apply(scene, monkeypatch):
    monkeypatch.setattr("bot.service.publish.check_run.log_url", lambda _, r: f"https://x/{r.id}")
    await scene.publish()
    assert buttons(scene) == []

    scene.verdict = "unproved"
    await scene.publish(purpose="review", posts=(OUTSIDER,))
    assert buttons(scene) == ["Release CI", "Retry"]

    await scene.release()
    assert buttons(scene) == ["Retry"]
    links = [run.details_url for run in scene.repo.checks.runs]
    assert links == ["https://x/run0", "https://x/run1", "https://x/run1"]
