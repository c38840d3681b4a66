"""Tests of who can start a run, and what the model is shown."""

import pytest

from tests import calc
from tests.calc import GIVE_UP


def test_one_labelling_is_one_run_however_it_is_delivered(world):
    repo = world.repo()
    world.claude.script = [GIVE_UP]
    world.github.webhooks.duplicate("issues.labeled", times=3)
    issue = repo.open_issue("maintainer", calc.TITLE, None, labels=["bug", "Agent", "easy"])

    assert world.finished() == "not_reproduced"
    for delivery in world.github.webhooks.wait()[-7:]:
        world.github.webhooks.send(delivery.event, delivery.payload)
    world.settle()
    assert (len(world.claude.requests), len(issue.comments)) == (1, 1)
    assert "Nothing more to try." in issue.comments[0].body


@pytest.mark.parametrize("role", [None, "triage"])
def test_a_label_from_someone_without_write_access_starts_nothing(world, role):
    repo = world.repo()
    repo.grant("stranger", role)
    issue = repo.open_issue("stranger", calc.TITLE, calc.BODY, labels=["agent"])
    issue.unlabel("agent", by="stranger")
    issue.label("agent", by="stranger")
    world.settle()

    (comment,) = issue.comments
    assert "write access" in comment.body
    assert (issue.reactions, world.claude.requests) == ([], [])


def test_a_late_delivery_does_not_vouch_for_a_later_label(world):
    world.github.webhooks.hold()
    issue = world.label(world.repo(), [])
    issue.unlabel("agent", by="reporter")
    issue.label("agent", by="reporter")
    world.github.webhooks.release()
    world.settle()

    assert issue.reactions == []


def test_the_model_sees_what_the_maintainer_could_see(world):
    repo = world.repo()
    world.claude.script = [GIVE_UP]
    hidden = "<!-- SECRET-1 --> ![SECRET-2](a.png) vis\u200bible"
    issue = repo.open_issue("reporter", calc.TITLE, f"As labelled. {hidden}")
    world.github.webhooks.drop("issue_comment.created", times=101)  # they would start nothing
    for number in range(101):
        issue.comment("stranger", f"Remark {number}.")
    issue.comment("leaver", "From a deleted account.")
    world.github.delete_user("leaver")
    world.github.webhooks.hold()
    issue.label("agent", by="maintainer")
    issue.edit("reporter", title="SECRET-3", body="SECRET-4")
    issue.comment("stranger", "SECRET-5")
    world.github.webhooks.release()
    world.finished()

    for text in ("As labelled.", "visible", "Remark 2.", "Remark 100.", "From a deleted account."):
        assert text in world.opening
    assert "SECRET" not in world.opening
    assert "written after the label" in issue.comments[-1].body


def test_the_label_comes_from_the_config_whose_mistake_is_reported_with_its_line(world):
    config = "label: robot\r\nbudget:\r\n  usd: lots\r\n".encode("utf-16")
    issue = world.label(world.repo(calc.FILES | {".github/reprobot.yml": config}), [])
    world.settle()
    assert issue.reactions == []

    issue.label("robot", by="maintainer")

    assert world.finished() == "failed"
    assert ".github/reprobot.yml, line 3" in issue.comments[0].body
