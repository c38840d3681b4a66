"""Tests that pending writes to GitHub are stored, and sent after an outage."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest.mock import AsyncMock

import pytest

from bot.domain import Outcome, Reason
from bot.domain.run_view import RunView
from bot.github.api.app import App
from bot.github.api.repository import Repo
from bot.service.execute import _finish, abandon
from bot.service.publish import outbox
from bot.service.publish.locked import LABEL
from bot.service.publish.status import post_outcome, post_queued
from tests.service.parts import admitted, deliver, open_site, said

pytestmark = pytest.mark.anyio

STOPPED = Outcome(kind="stopped", reason=Reason(code="stopped", detail=""))
ASKING = Outcome(kind="waiting", reason=Reason(code="question", detail="Which?"))


@pytest.fixture
def site(database, tmp_path, monkeypatch):
    monkeypatch.setattr("bot.github.client.NEW_TOKEN_SECONDS", 0)
    with open_site(database, tmp_path, retry_minutes=0) as site:
        yield site


async def send_all(site):
    """Send what is stored, as a new process would once it is due."""
    store = site.context.store
    for message in await store.outbox.find():
        await store.outbox.change(message, not_before=None)
    await outbox.send_due(replace(site.context, app=App(site.context.settings)))
    return await store.outbox.find()


async def test_an_ending_replaces_the_status_comment_after_an_outage(site):
    issue, run = await admitted(site)
    await post_queued(site.context, run)
    outage = site.github.faults.outage()
    await post_outcome(site.context, run, STOPPED, "It ended.")
    assert await send_all(site)

    outage.end()
    assert not await send_all(site)
    assert [text.startswith("It ended.") for text in said(site, issue)] == [True]


async def test_a_comment_whose_answer_was_lost_is_not_posted_twice(site):
    issue, run = await admitted(site)
    site.github.faults.fail("POST", "*/comments", 502, after_write=True)
    await post_outcome(site.context, run, STOPPED, "It ended.")

    assert not await send_all(site)
    assert len(said(site, issue)) == 1


async def test_a_later_ending_takes_the_place_of_one_that_still_waits(site):
    issue, run = await admitted(site)
    outage = site.github.faults.outage()
    for text in ("First.", "Second."):
        await post_outcome(site.context, run, STOPPED, text)
    outage.end()

    assert not await send_all(site)
    assert [text.startswith("Second.") for text in said(site, issue)] == [True]


async def test_a_question_can_be_answered_only_once_it_has_been_posted(site):
    issue, run = await admitted(site)
    runs = site.context.store.runs
    run = await runs.set_asked_at(run, datetime.now(UTC) - timedelta(days=1))
    outage = site.github.faults.outage()
    await post_outcome(site.context, run, ASKING, "Which?")
    assert (await runs.fresh(run)).asked_at is None

    outage.end()
    await send_all(site)
    assert ["Which?" in text for text in said(site, issue)] == [False, True]
    assert (await runs.fresh(run)).asked_at == issue.comments[-1].created_at


async def test_an_ending_gets_a_new_comment_if_the_edit_is_refused(site):
    issue, run = await admitted(site)
    await post_queued(site.context, run)
    site.github.faults.fail("PATCH", "*", 422)
    await post_outcome(site.context, run, STOPPED, "It ended.")

    assert ["It ended." in text for text in said(site, issue)] == [False, True]


async def test_an_ending_waits_for_a_suspension_to_end(site):
    issue, run = await admitted(site)
    site.repo.installation.suspend("acme")
    await post_outcome(site.context, run, STOPPED, "It ended.")
    site.repo.installation.unsuspend("acme")

    assert not await send_all(site)
    assert len(said(site, issue)) == 1


async def test_a_question_on_a_locked_issue_is_asked_once_it_is_unlocked(site):
    issue, run = await admitted(site)
    issue.lock("maintainer")
    await post_outcome(site.context, run, ASKING, "Which?")
    assert (LABEL in issue.labels, said(site, issue)) == (True, [])

    issue.lock("maintainer", locked=False)
    await deliver(site)
    assert "Which?" in said(site, issue)[1]
    assert (await site.context.store.runs.fresh(run)).asked_at


async def test_a_reply_that_cannot_be_read_only_delays_a_comment(site, monkeypatch):
    issue, run = await admitted(site)
    with monkeypatch.context() as patch:
        patch.setattr(Repo, "comments", AsyncMock(side_effect=ValueError("not JSON")))
        await post_outcome(site.context, run, STOPPED, "It ended.")

    assert not await send_all(site)
    assert len(said(site, issue)) == 1


@pytest.mark.parametrize("is_stop_first", [True, False])
async def test_a_stop_that_crosses_a_question_ends_the_wait(site, is_stop_first):
    _, run = await admitted(site)
    store = site.context.store
    steps = [
        store.runs.request_stop(run, "Enough."),
        _finish(site.context, run, ASKING, "Which?", RunView(())),
    ]
    for step in steps if is_stop_first else reversed(steps):
        await step

    now = await store.runs.fresh(run)
    assert (now.finished, now.attempt, now.stop) == (False, 1, "Enough.")


async def test_a_comment_that_github_never_takes_holds_up_no_other_and_expires(site, monkeypatch):
    (first, one), (second, other) = await admitted(site), await admitted(site)
    outage = site.github.faults.outage()
    for run in (one, other):
        await post_outcome(site.context, run, STOPPED, "It ended.")
    outage.end()
    site.github.faults.fail("POST", f"*/{first.number}/comments", 500, times=None)

    assert [message.number for message in await send_all(site)] == [first.number]
    assert said(site, second)
    monkeypatch.setattr(outbox, "KEPT", timedelta(0))
    assert not await send_all(site)


async def test_a_run_is_abandoned_with_an_explanation_while_github_is_down(site):
    issue, run = await admitted(site)
    outage = site.github.faults.outage()
    await abandon(site.context, run, OSError(28, "No space left on device"))
    assert (await site.context.store.runs.fresh(run)).reason.code == "disk_full"

    outage.end()
    await send_all(site)
    assert ["stayed full" in text for text in said(site, issue)] == [True]
