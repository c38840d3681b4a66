import asyncio

import pytest

from bot.github import client
from bot.github.webhooks import parse_event, subject
from bot.service.intake import labels
from bot.service.intake.receive import receive
from tests.service.intake.test_catch_up import Inline, labelled, run_catch_up, tasks
from tests.service.parts import open_site

pytestmark = pytest.mark.anyio

BOTH = ["agent", "agent:reproduce"]


@pytest.fixture
def site(database, tmp_path, request):
    settings = {"allowed_accounts": "acme,other", **getattr(request, "param", {})}
    with open_site(database, tmp_path, **settings) as site:
        site.queue = Inline(site.context)
        yield site


def install(site, name, files=None):
    """Install the App on a new repository, and return it and the installation's event."""
    repo = site.github.create_repo(name, files or {}, installed=False)
    site.github.install(repo, by="admin")
    delivery = site.github.webhooks.wait()[-1]
    return repo, parse_event(delivery.event, delivery.payload)


def names(repo):
    return [label.name for label in repo.labels.values()]


def posts(site):
    return [r for r in site.github.requests if r.method == "POST" and r.path.endswith("/labels")]


async def test_installing_or_adding_a_repository_creates_its_label_for_allowed_accounts(site):
    first, created = install(site, "other/first")
    await asyncio.gather(receive(site.context, "a", created), receive(site.context, "b", created))
    assert names(first) == BOTH

    second, added = install(site, "other/second", {".github/reprobot.yml": "label: bot/fix #1"})
    await receive(site.context, "c", added)
    assert names(second) == ["bot/fix", "bot/fix:reproduce"]

    refused, event = install(site, "stranger/free")
    await receive(site.context, "d", event)
    await run_catch_up(site)
    assert names(refused) == []
    assert not [t for t in site.github.tokens if t.installation is refused.installation]


async def test_an_installation_from_before_the_first_start_gets_it_once_and_for_all(site):
    await run_catch_up(site)
    assert names(site.repo) == BOTH

    site.repo.labels.clear()
    added, event = install(site, "acme/added")
    await receive(site.context, "a", event)
    await run_catch_up(site)

    assert (names(site.repo), names(added)) == ([], BOTH)


async def test_a_label_that_is_there_in_any_case_is_left_alone(site):
    site.repo.ensure_label("Agent").color = "ff0000"
    site.repo.ensure_label("Agent:Reproduce")
    await run_catch_up(site)
    assert (names(site.repo), site.repo.labels["agent"].color) == (
        ["Agent", "Agent:Reproduce"],
        "ff0000",
    )
    assert not posts(site)

    site.repo.labels.clear()
    await run_catch_up(site)
    assert names(site.repo) == []


async def test_a_repository_that_cannot_have_it_stops_no_other_and_is_not_tried_for_ever(site):
    create = site.github.create_repo
    archived, closed = create("acme/archived", {}), create("acme/closed", {})
    archived.archived, closed.has_issues = True, False
    create("acme/wordy", {".github/reprobot.yml": f"label: {'x' * 51}"})
    unlucky, last = create("acme/unlucky", {}), create("acme/last", {})
    site.github.faults.fail("POST", "/repos/acme/unlucky/labels", 403)

    await run_catch_up(site)
    assert [names(repo) for repo in (archived, closed, last)] == [[], [], BOTH]
    assert "agent" not in names(unlucky)

    closed.has_issues = True
    for _ in range(labels.TRIES):
        await run_catch_up(site)
    assert [sorted(names(repo)) for repo in (archived, closed, unlucky)] == [[], BOTH, BOTH]
    assert not posts(site)


@pytest.mark.parametrize("site", [{"write_interval": 0.001}], indirect=True)
async def test_labels_take_only_the_writes_that_runs_can_spare(site, monkeypatch):
    monkeypatch.setattr(client, "SPARE_WRITES_AT_ONCE", 2)
    idle = [site.github.create_repo(f"acme/idle{number}", {}) for number in range(3)]
    site.repo = site.github.create_repo("acme/busy", {})
    site.repo.open_issue("stranger", "It is slow", "")

    await run_catch_up(site)
    assert (names(site.repo), len(posts(site))) == (["agent"], 2)

    labelled(site, by="acme")
    await run_catch_up(site)
    assert (len(await tasks(site)), posts(site)) == (1, [])

    monkeypatch.setattr(client, "SPARE_WRITES_AN_HOUR", 10**9)
    await run_catch_up(site)
    assert [names(repo) for repo in idle] == [BOTH] * 3


def test_news_of_a_suspension_does_not_queue_behind_labels(site):
    repo, created = install(site, "other/first")
    repo.installation.suspend("admin")
    suspended = site.github.webhooks.wait()[-1]
    assert subject(created) != subject(parse_event(suspended.event, suspended.payload))
