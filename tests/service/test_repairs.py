"""Tests of when a failed check starts a repair, and what the model is shown of it."""

import pytest

from bot.domain import Outcome, Reason
from bot.service.execute import open_run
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


def push(site, pull, by):
    return site.repo.commit(pull.head, {"a": f"by {by}\n"}, by=by)


async def after_the_proof(site):
    """End the proof that a push starts, and return the task of the run that follows it."""
    assert (await next_task(site)).goal == "prove"
    runs = site.context.store.runs
    await runs.finish(await runs.newest(finished=False), Outcome(kind="proved"))
    return await next_task(site)


async def test_a_failure_after_a_formatter_bots_push_is_repaired(site):
    pull = await with_pull(site)
    push(site, pull, "pre-commit-ci[bot]")
    site.repo.checks.run_job(pull.head, "test", "failure", "1 failed")  # before the new proof
    task = await after_the_proof(site)
    assert (task.goal, "1 failed" in task.revision.checks[0].log) == ("repair", True)


async def test_after_a_persons_push_it_says_why_not_once_and_an_instruction_gets_the_log(site):
    pull = await with_pull(site)
    site.repo.checks.run_job("main", "audit", "failure", "1 advisory")
    for by in ("maintainer", "pre-commit-ci[bot]"):
        push(site, pull, by)
        site.repo.checks.run_job(pull.head, "audit", "failure", "1 advisory")
        site.repo.checks.run_job(pull.head, "test", "failure", "1 failed")
        assert not await after_the_proof(site)
    assert ["a person has pushed" in answer for answer in said(site, pull)] == [True]

    pull.comment("maintainer", "/agent fix CI")
    task = await next_task(site)

    ours, inherited = task.revision.checks
    assert (task.goal, ours.fails_on_base, inherited.fails_on_base) == ("revise", False, True)
    assert ("1 failed" in ours.log, "1 advisory" in inherited.log) == (True, True)


@pytest.mark.parametrize("state", ["waiting", "running"])
async def test_an_instruction_to_a_revision_under_way_brings_the_log(site, state):
    pull, runs = await with_pull(site), site.context.store.runs
    pull.comment("maintainer", "/agent rename it")
    await next_task(site)
    run = await runs.newest(finished=False)
    if state == "waiting":
        await runs.finish(run, Outcome(kind="waiting", reason=Reason(code="question", detail="?")))
    site.repo.checks.run_job(pull.head, "test", "failure", "1 failed")
    pull.comment("maintainer", "/agent fix CI")
    await next_task(site)
    active = await open_run(site.context, run)
    await active.import_messages()

    (post,) = active.journal.view.later_posts
    assert ["1 failed" in log.excerpt for log in post.attachments] == [True]
