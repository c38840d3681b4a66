import asyncio
import itertools
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from bot.domain import Outcome, Post, Reason, Task
from bot.domain.events import StageBegan
from bot.git import Mirror
from bot.github import client
from bot.github.api.pulls import Pulls
from bot.github.models import Repository
from bot.github.reading.edits import outsider_edited
from bot.github.transport import NoAccess
from bot.github.webhooks import parse_event
from bot.service.execute import open_run
from bot.service.intake.receive import receive
from bot.service.publish import status as showing
from bot.service.publish.status import Status, post_outcome
from bot.store import Run
from tests.service.parts import open_site

pytestmark = pytest.mark.anyio

STOPPED = Outcome(kind="stopped", reason=Reason(code="stopped", detail="Asked to."))


@pytest.fixture
def site(database, tmp_path, request, monkeypatch):
    monkeypatch.setattr("bot.github.client.NEW_TOKEN_SECONDS", 0)
    settings = {"allowed_accounts": "acme,other", **getattr(request, "param", {})}
    with open_site(database, tmp_path, **settings) as site:
        site.issue = site.repo.open_issue("maintainer", "It breaks", "Like so")
        yield site


@pytest.fixture
def clock(monkeypatch):
    """Give the rate limiter a clock that advances only when it sleeps or the test sets it."""
    clock = SimpleNamespace(now=0.0)

    async def sleep(seconds):
        clock.now += seconds

    monkeypatch.setattr(client, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(client, "asyncio", SimpleNamespace(sleep=sleep, Lock=asyncio.Lock))
    return clock


async def connect(site, repo):
    where = Repository(id=repo.id, full_name=repo.full_name)
    return await site.context.app.repo(repo.installation.id, where)


async def job_on(site):
    where = {"installation": site.repo.installation.id, "repository": site.repo.full_name}
    run = Run(id="a", repository_id=site.repo.id, delivery="", issue=1, label="agent", **where)
    task = Task(title="It breaks", body=Post(author="maintainer", role="writer", text="Like so"))
    context = site.context
    await context.create_run(run, task)
    return await open_run(context, run)


async def end(active):
    await post_outcome(active.context, active.run, STOPPED, "Asked to.")


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


@pytest.mark.parametrize("site", [{"write_interval": 1}], indirect=True)
async def test_only_writes_to_the_same_installation_wait_for_each_other(site, clock):
    sibling, other = (site.github.create_repo(name, {}) for name in ("acme/b", "other/c"))
    for repo in (sibling, other):
        repo.open_issue("maintainer", "Too", "")
    first, second, apart = [await connect(site, repo) for repo in (site.repo, sibling, other)]

    await first.react(1)
    await apart.react(1)
    await second.issue(1)
    await outsider_edited(second, 1, datetime.now(UTC))
    assert clock.now == 0
    await asyncio.gather(second.react(1), first.comment_once(1, "key", "Hello"))
    assert clock.now == 2
    clock.now = 10
    await first.react(1)
    assert clock.now == 10


def test_an_hour_of_asking_gets_a_small_part_of_the_hourly_limit(clock):
    pace, granted = client.RateLimiter(1), 0
    for clock.now in range(3600):
        granted += pace.take_spare_write()
    assert 100 <= granted <= 120


@pytest.mark.parametrize("limit", ["primary", "secondary"])
async def test_a_rate_limit_holds_back_the_installations_other_requests(site, limit):
    github = site.github
    repo, sibling = (
        await connect(site, site.repo),
        await connect(site, github.create_repo("acme/b", {})),
    )
    apart = await connect(site, github.create_repo("other/c", {}))
    if limit == "primary":
        github.faults.primary_limit("POST", "*/comments", reset_in=0)
    else:
        github.faults.secondary_limit("POST", "*/comments", retry_after=1)

    writing = asyncio.create_task(repo.comment_once(1, "key", "Hello"))
    await until(lambda: repo.client.rate_limiter.is_held)
    assert not apart.client.rate_limiter.is_held
    await sibling.details()
    done = time.monotonic()
    await writing

    assert done - next(r.at for r in github.requests if r.status == 403) >= 1
    assert len(site.issue.comments) == 1


async def test_expired_tokens_and_graphqls_own_limit_are_survived(site):
    repo = await connect(site, site.repo)
    site.github.expire_tokens()
    limit = site.github.faults.primary_limit("POST", "/graphql", reset_in=-1)
    await repo.comment_once(1, "key", "Hello")
    assert not await outsider_edited(repo, 1, datetime.now(UTC))
    assert (len(site.issue.comments), len(site.github.tokens), limit.hits) == (1, 2, 1)


@pytest.mark.parametrize("site", [{"write_interval": 0.001}], indirect=True)
async def test_progress_is_left_out_when_edits_run_short_but_the_ending_is_not(site, monkeypatch):
    monkeypatch.setattr(client, "SPARE_WRITES_AT_ONCE", 1)
    monkeypatch.setattr(showing, "SECONDS_BETWEEN_EDITS", 0)
    active = await job_on(site)
    async with Status(active).following():
        await until(lambda: site.issue.comments)
        for stage in itertools.islice(itertools.cycle(["prepare", "plan", "fix"]), 9):
            await active.journal.append(StageBegan(stage=stage))
            await asyncio.sleep(0.05)
    await end(active)

    assert len([request for request in site.github.requests if request.method == "PATCH"]) == 2
    assert ["Asked to." in comment.body for comment in site.issue.comments] == [True]


@pytest.mark.parametrize(
    "lose",
    [
        lambda site: site.repo.installation.suspend("acme"),
        lambda site: site.repo.installation.remove("acme"),
        lambda site: site.repo.installation.remove_repo(site.repo, "acme"),
        lambda site: site.github.transfer(site.repo, "stranger", "acme"),
    ],
    ids=["suspended", "removed", "deselected", "given away"],
)
async def test_a_run_that_loses_access_is_stopped_and_not_tried_again(site, lose):
    active = await job_on(site)
    lose(site)
    for delivery in site.github.webhooks.wait():
        if event := parse_event(delivery.event, delivery.payload):
            await receive(site.context, delivery.guid, event)

    assert "lost access" in (await site.context.store.runs.fresh(active.run)).stop
    await end(active)
    with pytest.raises(NoAccess) as refusal:
        await active.repo.remote()
    assert not refusal.value.is_transient


async def test_with_no_delivery_the_next_edit_stops_a_run_that_has_lost_access(site):
    site.repo.private = True
    active = await job_on(site)
    site.repo.installation.remove_repo(site.repo, "acme")
    async with Status(active).following():
        await asyncio.sleep(0)
    assert "lost access" in (await site.context.store.runs.fresh(active.run)).stop


async def test_late_news_of_a_suspension_that_is_over_stops_nothing(site):
    active = await job_on(site)
    site.repo.installation.suspend("acme")
    site.repo.installation.unsuspend("acme")
    (late,) = [each for each in site.github.webhooks.wait() if each.action == "suspend"]
    await receive(site.context, late.guid, parse_event(late.event, late.payload))
    assert not (await site.context.store.runs.fresh(active.run)).stop


@pytest.mark.parametrize("move", ["renamed", "replaced", "transferred", "transferred in private"])
async def test_a_repository_that_has_moved_is_fetched_and_gets_one_pull_request(
    site, move, tmp_path
):
    site.repo.private = move.endswith("private")
    active = await job_on(site)
    site.repo.commit("agent/1", {"b": "b"}, by="maintainer")
    if move.startswith("transferred"):
        site.github.transfer(site.repo, "other", "acme")
    else:
        site.repo.rename("gadgets", "acme")
    if move == "replaced":
        site.github.create_repo("acme/widgets", {"c": "c"})
    site.github.faults.fail("POST", "*/pulls", 502, after_write=True)

    mirror = await Mirror.open(tmp_path / "mirror")
    head = await mirror.fetch(await active.repo.remote(), "refs/heads/agent/1")
    fields = {"branch": "agent/1", "base": "main", "title": "Fix", "body": "", "key": "k"}
    opened = await Pulls(active.repo).open_once(draft=False, **fields)
    await end(active)

    assert [(pull.number, pull.head_sha) for pull in site.repo.pulls] == [(opened.number, head)]
    assert len(site.issue.comments) == 1
