"""Tests of "Re-run" and the buttons on our check run."""

import pytest

from bot.domain import Outcome
from bot.report.github import answers
from bot.report.github.check_run import RELEASE_CI, RETRY
from bot.service.inbox import process_inbox
from bot.service.intake.catch_up import catch_up
from bot.service.publish.check_run import post_check_run
from bot.store import ItemKind, JobKind
from tests.service.intake.test_catch_up import Inline
from tests.service.parts import deliver, next_task, open_site, said, with_pull

pytestmark = pytest.mark.anyio

PRESSES = {
    "re-run": (lambda check, by: check.rerequest(by), JobKind.PROVE),
    "re-run all": (lambda check, by: check.suite.rerequest(by), JobKind.PROVE),
    "release": (lambda check, by: check.click("ci", by), ItemKind.RELEASE_CI),
    "retry": (lambda check, by: check.click("retry", by), ItemKind.RETRY),
}


@pytest.fixture
def site(database, tmp_path):
    with open_site(database, tmp_path) as site:
        yield site


async def with_check(site):
    pull, context = await with_pull(site), site.context
    repo = await context.repo_of(await context.store.runs.newest())
    outcome, buttons = Outcome(kind="unproved"), (RELEASE_CI, RETRY)
    await post_check_run(context, repo, pull.head_sha, outcome, key="k", url=None, buttons=buttons)
    return pull, site.repo.checks.runs[-1]


async def asked(site):
    await deliver(site)
    return [item.kind for item in await site.context.store.inbox.find()]


@pytest.mark.parametrize("name", PRESSES)
async def test_a_press_counts_once_and_only_for_a_writer(site, name):
    (pull, check), (press, kind) = await with_check(site), PRESSES[name]
    site.repo.grant("triager", "triage")
    for by in ("stranger", "triager", "other[bot]"):
        press(check, by)
    assert await asked(site) == []

    press(check, "maintainer")
    press(check, "maintainer")
    assert await asked(site) == [kind]
    assert said(site, pull) == []


async def test_a_press_that_is_delivered_again_after_its_run_does_nothing(site):
    _, check = await with_check(site)
    check.rerequest("maintainer")
    assert (await next_task(site)).goal == "prove"
    runs = site.context.store.runs
    await runs.finish(await runs.newest(), Outcome(kind="proved"))

    site.delivered.remove(site.github.webhooks.wait()[-1].guid)
    assert not await next_task(site)
    check.rerequest("maintainer")
    assert (await next_task(site)).goal == "prove"


async def test_retry_resumes_the_run_and_release_is_answered_as_the_commands_are(site):
    pull, check = await with_check(site)
    runs, outcome = site.context.store.runs, Outcome(kind="unproved")
    first = await runs.finish(await runs.newest(), outcome)
    check.click("ci", "maintainer")
    check.click("retry", "maintainer")
    await deliver(site)

    resumed = await process_inbox(site.context, site.repo.id, 1)

    assert (resumed.id, resumed.attempt) == (first.id, first.attempt + 1)
    assert [text.startswith(answers.CI_IS_NOT_HELD) for text in said(site, pull)] == [True]


@pytest.mark.parametrize("is_proved", [False, True])
async def test_an_earlier_commits_button_releases_nothing(site, is_proved):
    pull, check = await with_check(site)
    head = site.repo.commit(pull.head, {"a": "unread\n"}, by=site.github.bot)
    if is_proved:
        await site.context.store.pulls.change(await site.context.store.pulls.newest(), head=head)
    check.click("ci", "maintainer")
    assert await asked(site) == []
    assert ["the branch has moved on" in text for text in said(site, pull)] == [True]


@pytest.mark.parametrize("name", PRESSES)
async def test_a_missed_press_is_caught_up_with_once(site, name):
    (_, check), (press, kind) = await with_check(site), PRESSES[name]
    press(check, "maintainer")
    site.github.webhooks.wait()
    queue = Inline(site.context)
    await site.context.store.values.put("catch-up began", "2000-01-01T00:00:00+00:00")
    for _ in range(2):
        await catch_up(site.context, queue)
    kinds = [item.kind for item in await site.context.store.inbox.find()]
    assert [each for each in kinds if each is not JobKind.REPAIR] == [kind]


async def test_a_second_click_does_nothing_while_the_first_ones_run_is_unfinished(site):
    _, check = await with_check(site)
    check.rerequest("maintainer")
    assert (await next_task(site)).goal == "prove"

    check.rerequest("maintainer")
    assert await asked(site) == [JobKind.PROVE]


async def test_a_press_that_waited_while_the_branch_moved_releases_nothing(site):
    pull, check = await with_check(site)
    pressed = pull.head_sha
    check.click("ci", "maintainer")
    await deliver(site)
    site.repo.commit(pull.head, {"new.txt": "x"}, by="maintainer")

    await process_inbox(site.context, site.repo.id, 1)

    [answer] = said(site, pull)
    assert answer.startswith(answers.check_is_outdated(pressed))
