"""Tests of reads that do not yet show what a webhook has just reported."""

import pytest

from sandbox.retry import NO_RETRY
from standins.github import Inline
from tests.service.parts import (
    admitted,
    deliver,
    next_task,
    open_site,
    with_pull,
)

pytestmark = pytest.mark.anyio


@pytest.fixture
def site(database, tmp_path):
    with open_site(database, tmp_path) as site:
        yield site


@pytest.fixture
def lag(site, monkeypatch):
    """Start a lag that lasts until the service first waits, however fast the machine is."""

    class EndingLag:
        async def call(self, attempt, *, is_transient, **_):
            try:
                return await attempt()
            except Exception as error:
                if not is_transient(error):
                    raise
            site.github.faults.clear()
            return await attempt()

    def start():
        monkeypatch.setattr("bot.github.client.STALE_READ_RETRY", EndingLag())
        return site.github.faults.stale_reads(3600)

    return start


@pytest.fixture
def long_lag(site, monkeypatch):
    """Start a lag that lasts longer than the service waits."""

    def start():
        monkeypatch.setattr("bot.github.client.STALE_READ_RETRY", NO_RETRY)
        site.github.faults.stale_reads(3600)

    return start


async def test_a_label_starts_a_run_with_the_comments_that_came_before_it(site, lag):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    lag()
    issue.comment("maintainer", "It is in the parser.")
    issue.label("agent", by="maintainer")
    assert [post.text for post in (await next_task(site)).comments] == ["It is in the parser."]


async def test_a_command_is_in_the_task_that_it_starts(site, lag):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    lag()
    issue.comment("maintainer", "/agent see the parser")
    assert [post.text for post in (await next_task(site)).comments] == ["/agent see the parser"]


@pytest.mark.parametrize("kind", ["lag", "long_lag"])
@pytest.mark.parametrize(
    ("act", "why"),
    [
        (lambda issue: issue.unlabel("agent", "maintainer"), "maintainer removed the label."),
        (lambda issue: issue.close("maintainer"), "maintainer closed the issue."),
    ],
    ids=["label removed", "closed"],
)
async def test_a_run_is_stopped(site, request, kind, act, why):
    issue, run = await admitted(site)
    request.getfixturevalue(kind)()
    act(issue)
    await deliver(site)
    assert (await site.context.store.runs.fresh(run)).stop == why


async def test_late_news_of_what_has_been_undone_stops_nothing_and_costs_no_wait(site):
    issue, run = await admitted(site)
    issue.close("maintainer")
    issue.reopen("maintainer")
    site.github.requests.clear()
    await deliver(site)
    assert not (await site.context.store.runs.fresh(run)).stop
    assert len(site.github.requests) == 1


@pytest.mark.parametrize("kind", ["lag", "long_lag"])
@pytest.mark.parametrize("state", ["closed", "merged"])
async def test_a_closed_pull_request_is_recorded_and_its_revision_stopped(
    site, request, kind, state
):
    pull = await with_pull(site)
    pull.review_comment("maintainer", "a", 1, "Rename this.")
    assert await next_task(site)
    request.getfixturevalue(kind)()
    pull.close("maintainer") if state == "closed" else pull.merge("maintainer")
    await deliver(site)
    store = site.context.store
    assert (await store.pulls.newest()).state == state
    assert (await store.runs.newest()).stop == "maintainer closed the pull request."


async def test_a_review_starts_a_revision(site, lag):
    pull = await with_pull(site)
    lag()
    pull.review("maintainer", "CHANGES_REQUESTED", "Not yet.", [Inline("a", 1, "Rename this.")])
    threads = (await next_task(site)).threads
    assert [thread.posts[0].text for thread in threads] == ["Not yet.", "Rename this."]


async def test_a_backport_that_is_asked_for_just_after_the_merge_starts(site, lag):
    for branch in ("1.x", "fix"):
        site.repo.commit(branch, {"version": branch}, by="maintainer")
    pull = site.repo.open_pull("maintainer", "fix", "Change")
    stale = lag()
    merged = pull.merge("maintainer")
    stale.chance = 0  # the comment can be read at once, though the merge cannot
    pull.comment("maintainer", "/agent backport 1.x")
    await deliver(site)
    assert [run.other_pull.merge_commit for run in await site.context.store.runs.find()] == [merged]
