"""Tests of retries, token renewal and GitHub's errors, against the stand-in."""

import asyncio
from datetime import UTC, datetime

import pytest

from bot.github import client as clients
from bot.github.api.app import App
from bot.github.models import Repository, User
from bot.github.reading.edits import outsider_edited
from bot.github.transport import GitHubError
from bot.service.intake.config import read_label
from tests.service.parts import open_site

pytestmark = pytest.mark.anyio


@pytest.fixture
def site(database, tmp_path, request, monkeypatch):
    monkeypatch.setattr(clients, "NEW_TOKEN_SECONDS", 3600)
    with open_site(database, tmp_path, **getattr(request, "param", {})) as site:
        site.issue = site.repo.open_issue("maintainer", "It breaks", "Like so")
        yield site


async def connect(site):
    where = Repository(id=site.repo.id, full_name=site.repo.full_name)
    return await site.context.app.repo(site.repo.installation.id, where)


@pytest.mark.parametrize("status", [401, 403, 404])
async def test_a_new_token_that_is_refused_is_used_again_until_it_works(site, status):
    site.repo.commit("main", {".github/reprobot.yml": "label: fixme"}, by="maintainer")
    repo = await connect(site)

    async def despite_lag(request):
        lag = site.github.faults.token_lag(0.3, [status])
        result = await request
        assert lag.hits
        return result

    assert await despite_lag(read_label(repo)) == "fixme"
    assert len(site.github.tokens) == 1
    repo._credentials.forget()
    assert await despite_lag(repo.role(User(login="maintainer"))) == "writer"
    repo._credentials.forget()
    assert not await despite_lag(outsider_edited(repo, 1, datetime.now(UTC)))
    assert len(site.github.tokens) == 3


async def test_what_is_really_missing_costs_a_new_token_no_wait(site):
    repo = await connect(site)
    site.github.requests.clear()
    assert await repo.file("missing") is None
    assert await repo.branch_head("missing") is None
    assert [request.status for request in site.github.requests] == [404, 200, 404, 404]


async def test_a_refusal_of_an_older_token_is_final(site, monkeypatch):
    monkeypatch.setattr(clients, "NEW_TOKEN_SECONDS", 0)
    repo = await connect(site)
    lag = site.github.faults.token_lag(3600, [403])
    with pytest.raises(GitHubError, match="not accessible") as refusal:
        await repo.issue(1)
    assert (refusal.value.is_transient, lag.hits) == (False, 1)


@pytest.mark.parametrize("site", [{"retry_minutes": 0.005}], indirect=True)
@pytest.mark.parametrize("fault", ["outage", "every token refused"])
async def test_a_fault_that_outlasts_the_retries_is_transient(site, fault):
    repo = await connect(site)
    faults = site.github.faults
    faults.outage() if fault == "outage" else faults.token_lag(3600, [401])
    with pytest.raises(GitHubError) as refusal:
        await repo.comment_once(1, "key", "Hello")
    assert refusal.value.is_transient
    faults.clear()
    await repo.comment_once(1, "key", "Hello")
    assert len(site.issue.comments) == 1


async def test_a_key_that_github_refuses_is_not_tried_again(site):
    repo = await connect(site)
    repo._credentials.forget()
    site.github.generation += 1
    site.github.requests.clear()
    with pytest.raises(GitHubError) as refusal:
        await repo.issue(1)
    assert (refusal.value.is_transient, len(site.github.requests)) == (False, 1)


@pytest.mark.parametrize("fault", ["outage", "rate limit", "held by another's rate limit"])
async def test_an_optional_request_is_abandoned_long_before_other_requests(
    site, fault, monkeypatch
):
    monkeypatch.setattr(clients, "BRIEF_SECONDS", 0.1)
    repo = await connect(site)
    repo._credentials.forget()
    if fault == "outage":
        site.github.faults.outage()
    elif fault == "rate limit":
        site.github.faults.primary_limit("POST", "*/reactions", reset_in=3000)
    else:
        repo.client.rate_limiter.hold(3000)
    async with asyncio.timeout(120):
        with clients.brief_best_effort("react"):
            await repo.react(1)
    assert not site.issue.reactions


@pytest.mark.parametrize("site", [{"github_api_version": "2099-01-01"}], indirect=True)
async def test_an_unsupported_api_version_is_reported_in_githubs_words(site):
    with pytest.raises(GitHubError, match="400: Bad Request; The version you specified in the"):
        await App(site.context.settings).registration()
