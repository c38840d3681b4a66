"""Tests that a run stops when its issue or pull request is closed, moved or gone, and only then."""

import pytest

from bot.domain import Outcome
from bot.domain.events import MaintainerMessage
from bot.github.transport import GitHubError
from bot.service.execute import open_run
from bot.service.stopping import why_withdrawn
from tests.service.parts import admitted, deliver, next_task, open_site, with_pull

pytestmark = pytest.mark.anyio


@pytest.fixture
def site(database, tmp_path):
    with open_site(database, tmp_path) as site:
        yield site


def transfer(site, issue, private=False):
    issue.transfer(site.github.create_repo("acme/other", {}, private=private), "maintainer")


ACTS = {
    "removed the label": lambda site, issue: issue.unlabel("agent", "maintainer"),
    "closed": lambda site, issue: issue.close("maintainer"),
    "deleted": lambda site, issue: issue.delete("maintainer"),
    "transferred": transfer,
    "transferred or": lambda site, issue: transfer(site, issue, private=True),
}


@pytest.fixture(autouse=True)
def old_tokens(monkeypatch):
    monkeypatch.setattr("bot.github.client.NEW_TOKEN_SECONDS", 0)


async def why(site):
    run = await site.context.store.runs.newest()
    return await why_withdrawn(await open_run(site.context, run))


@pytest.mark.parametrize("act", ["deleted", "transferred"])
async def test_the_webhook_stops_the_run_and_a_comment_is_refused_for_good(site, act):
    issue, run = await admitted(site)
    ACTS[act](site, issue)
    await deliver(site)
    assert (await site.context.store.runs.fresh(run)).stop == f"maintainer {act} the issue."
    with pytest.raises(GitHubError) as refusal:
        await (await site.context.repo_of(run)).comment_once(issue.number, "key", "Stopped.")
    assert not refusal.value.is_transient


@pytest.mark.parametrize("act", ACTS)
async def test_with_no_webhook_it_is_found_before_the_push(site, act):
    issue, _ = await admitted(site)
    assert await why(site) is None
    ACTS[act](site, issue)
    assert act in await why(site)


@pytest.mark.parametrize("move", ["renamed", "replaced"])
async def test_a_repository_that_has_moved_is_not_taken_for_an_issue_that_has(site, move):
    await admitted(site)
    site.repo.rename("gadgets", "acme")
    if move == "replaced":
        site.github.create_repo("acme/widgets", {})
    assert await why(site) is None


async def test_a_run_that_a_command_started_needs_no_label(site):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so", ["agent"])
    issue.unlabel("agent", "maintainer")
    issue.comment("maintainer", "/agent")
    await deliver(site)
    assert await why(site) is None
    issue.close("maintainer")
    assert "closed" in await why(site)


@pytest.mark.parametrize("by", ["writer", "operator"])
@pytest.mark.parametrize("act", ["removed the label", "closed"])
async def test_what_came_before_a_retry_does_not_stop_it(site, act, by):
    issue, run = await admitted(site)
    ACTS[act](site, issue)
    await deliver(site)
    await site.context.store.runs.finish(run, Outcome(kind="stopped"))
    if by == "operator":
        await (await site.context.journal_of(run.id)).append(MaintainerMessage(key="operator-1"))
    else:
        issue.comment("maintainer", "/agent retry")
        assert await next_task(site)
    assert await why(site) is None


async def test_what_comes_after_a_retry_stops_it(site):
    issue, run = await admitted(site)
    await site.context.store.runs.finish(run, Outcome(kind="failed"))
    issue.comment("maintainer", "/agent retry")
    assert await next_task(site)
    issue.unlabel("agent", "maintainer")
    assert await why(site) == "maintainer removed the label."


@pytest.mark.parametrize("act", ["removed the label", "closed", "deleted"])
async def test_a_revision_depends_on_its_pull_request_alone(site, act):
    pull = await with_pull(site)
    ACTS[act](site, site.repo.issues[0])
    pull.review_comment("maintainer", "a", 1, "Rename this.")
    assert await next_task(site)
    assert await why(site) is None
    pull.close("maintainer")
    assert await why(site) == "The pull request was closed."
