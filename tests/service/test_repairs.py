"""Tests of when a failed check starts a repair, and what the model is shown of it."""

import pytest

from sandbox.retry import NO_RETRY
from tests.service.parts import make_inbox_due, next_task, open_site, said, with_pull

pytestmark = pytest.mark.anyio


@pytest.fixture
def site(database, tmp_path):
    with open_site(database, tmp_path) as site:
        yield site


async def test_a_log_that_is_not_there_at_first_is_asked_for_again(site):
    pull = await with_pull(site)
    site.github.faults.fail("GET", "*/logs", 404, times=2)
    site.repo.checks.run_job(pull.head, "test", "failure", "1 failed")
    assert "1 failed" in (await next_task(site)).revision.checks[0].log


async def test_annotations_stand_in_for_a_lost_log(site, monkeypatch):
    monkeypatch.setattr("bot.github.api.checks.LOG_RETRY", NO_RETRY)
    pull = await with_pull(site)
    active = site.repo.checks.run_job(pull.head, "test", "failure", None)
    place = {"path": "a", "start_line": 1, "end_line": 1}
    active.annotations.append(place | {"annotation_level": "failure", "message": "b is not c"})
    assert (await next_task(site)).revision.checks[0].log == "a:1: failure: b is not c"


async def test_no_repair_is_spent_on_a_failure_of_which_nothing_is_known(site, monkeypatch):
    monkeypatch.setattr("bot.github.api.checks.LOG_RETRY", NO_RETRY)
    pull = await with_pull(site)
    site.repo.checks.run_job(pull.head, "test", "failure", None)
    assert not await next_task(site)
    await make_inbox_due(site)
    assert not await next_task(site)
    assert ["no log" in answer for answer in said(site, pull)] == [True]
