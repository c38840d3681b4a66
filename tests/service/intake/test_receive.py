"""Tests of deliveries that start no run, and of the replies to them."""

import pytest

from bot.domain import Outcome
from bot.github.transport import GitHubError
from bot.github.webhooks import masked, parse_event
from bot.redaction import Redactor
from bot.service.jobs import job_of
from bot.service.publish.locked import LABEL, why_locked
from tests.service.parts import admitted, deliver, next_task, open_site, said, with_pull

pytestmark = pytest.mark.anyio


@pytest.fixture
def site(database, tmp_path):
    with open_site(database, tmp_path) as site:
        yield site


async def test_the_label_on_our_own_pull_request_is_answered(site):
    pull = await with_pull(site)
    pull.label("agent", "maintainer")
    assert not await next_task(site)
    assert ["only on an issue" in answer for answer in said(site, pull)] == [True]


async def test_the_label_on_a_closed_issue_is_answered(site):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    issue.close("maintainer")
    assert (await admitted(site, issue))[1] is None
    assert ["is closed" in answer for answer in said(site, issue)] == [True]


async def test_a_command_in_a_resolved_thread_is_answered_and_a_remark_is_not(site):
    pull = await with_pull(site)
    first = pull.review_comment("maintainer", "a", 1, "Rename this.")
    first.resolve("maintainer")
    first.reply("maintainer", "/agent do it after all")
    assert not await next_task(site)
    assert ["resolved" in answer for answer in said(site, pull)] == [True]


async def test_a_command_that_a_revision_has_taken_up_gets_no_other_answer(site):
    pull = await with_pull(site)
    for text in ("/agent rename this", "/agent and this"):
        pull.review_comment("maintainer", "a", 1, text)
    assert len((await next_task(site)).threads) == 2
    runs = site.context.store.runs
    await runs.finish(await runs.newest(), Outcome(kind="proved"))
    assert not await next_task(site)
    assert not said(site, pull)


async def test_a_run_on_a_locked_issue_is_stopped_before_it_begins_and_a_label_says_so(site):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    issue.lock("maintainer")
    _, run = await admitted(site, issue)
    assert "locked" in run.stop
    assert issue.labels == ["agent", LABEL]
    repo = await site.context.repo_of(run)
    with pytest.raises(GitHubError) as refusal:
        await repo.comment_once(issue.number, "key", "Hello")
    assert not refusal.value.is_transient

    issue.lock("maintainer", False)
    await deliver(site)
    assert issue.labels == ["agent"]
    assert ["/agent retry" in answer for answer in said(site, issue)] == [True]
    assert await why_locked(repo, issue.number, run.id) is None


async def test_a_lock_that_comes_later_is_found_for_a_revision_too(site):
    pull = await with_pull(site)
    pull.comment("maintainer", "/agent rename it")
    await next_task(site)
    pull.lock("maintainer")
    run = await site.context.store.runs.newest()
    assert "locked" in await why_locked(
        await site.context.repo_of(run), job_of(run).number(run), run.id
    )
    assert pull.labels == [LABEL]
    pull.lock("maintainer", False)
    await deliver(site)
    assert (pull.labels, len(said(site, pull))) == ([], 1)


async def test_an_answer_that_a_lock_refuses_leaves_the_label(site):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    issue.lock("maintainer")
    issue.close("maintainer")
    await admitted(site, issue)
    assert LABEL in issue.labels


async def test_a_run_goes_ahead_if_the_lock_does_not_keep_its_comment_out(site):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    issue.lock("maintainer")
    site.github.apps_bypass_locks = True
    _, run = await admitted(site, issue)
    assert (run.stop, issue.labels, len(said(site, issue))) == (None, ["agent"], 1)


async def test_many_commenters_cost_few_requests_and_keep_their_roles(site):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    roles = {"admin": "writer", "maintain": "writer", "triage": "outsider", "read": "outsider"}
    for role in roles:
        site.repo.grant(role.title(), role)
    logins = [*map(str.title, roles), *(f"user{n}" for n in range(60))]
    for login in logins:
        issue.comment(login, "Me too")
    await admitted(site, issue)
    task = await next_task(site)
    assert [post.role for post in task.comments] == [*roles.values(), *["outsider"] * 60]
    assert sum("/collaborators" in request.path for request in site.github.requests) <= 3


async def test_deliveries_are_still_served_after_the_apps_owner_is_renamed(site):
    assert await site.context.app.serves("acme")
    site.github.owner = site.github.user("acme-corp").login
    assert await site.context.app.serves("acme-corp")
    site.github.requests.clear()
    assert [await site.context.app.serves("acme") for _ in range(3)] == [False] * 3
    assert len(site.github.requests) == 1


async def test_the_apps_own_new_name_is_noticed(site):
    _, run = await admitted(site)
    site.github.slug = "fixer"
    site.github.user(site.github.bot)
    await site.context.app.installations()
    assert (await site.context.repo_of(run)).me.login == "fixer[bot]"


async def test_a_secret_is_masked_in_what_people_wrote_but_not_in_names_or_ids(site):
    name = site.repo.full_name
    site.repo.open_issue("maintainer", f"In {name}", "").comment("maintainer", f"It is {name}.")
    delivery = site.github.webhooks.wait()[-1]
    event = parse_event(delivery.event, delivery.payload)

    stored = masked(event, lambda text: Redactor([name])(text).replace("1", "[redacted]"))
    assert (stored.issue.title, stored.comment.body) == ("In [redacted]", "It is [redacted].")
    assert (stored.repository, stored.comment.html_url) == (
        event.repository,
        event.comment.html_url,
    )
