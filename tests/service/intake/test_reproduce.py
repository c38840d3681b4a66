"""Starting and stopping runs that only reproduce an issue."""

from datetime import timedelta

import pytest

from bot.domain import Outcome, Reproduction
from bot.domain.events import Ended
from bot.service.inbox import process_inbox
from bot.service.intake import triage
from bot.service.stored_runs import task_of
from bot.store import JobKind
from tests.service.intake.test_catch_up import Inline, run_catch_up
from tests.service.parts import deliver, next_task, open_site, said, with_pull

pytestmark = pytest.mark.anyio


@pytest.fixture
def site(database, tmp_path, request):
    settings = {"unasked_runs": True, **getattr(request, "param", {})}
    with open_site(database, tmp_path, **settings) as site:
        site.repo.commit("main", {".github/reprobot.yml": "triage: bug\n"}, by="maintainer")
        yield site


async def runs(site):
    await deliver(site)
    return await site.context.store.runs.find(repository_id=site.repo.id)


async def end_as_reproduced(site):
    run = (await runs(site))[-1]
    found = Reproduction(base="0" * 40, patch=b"the test")
    outcome = Outcome(kind="reproduced", summary="The cause.", reproduction=found)
    await (await site.context.journal_of(run.id)).append(Ended(outcome=outcome))
    await site.context.store.runs.finish(run, outcome)


@pytest.mark.parametrize("by_label", [True, False])
async def test_a_writer_starts_one_and_only_removing_its_own_label_stops_it(site, by_label):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    if by_label:
        issue.label("agent:reproduce", by="maintainer")
    else:
        issue.comment("maintainer", "/agent reproduce")
    task = await next_task(site)
    assert (task.goal, task.is_unasked) == ("reproduce", False)
    [run] = await runs(site)
    assert (run.job_kind, run.label, run.stop) == (JobKind.REPRODUCE, "agent:reproduce", None)

    if by_label:
        issue.unlabel("agent:reproduce", by="maintainer")
        assert [run.stop for run in await runs(site)] == ["maintainer removed the label."]


async def test_the_label_needs_write_access(site):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so", ["agent:reproduce"])
    assert await runs(site) == []
    assert "only someone with write access" in said(site, issue)[0]


async def test_catch_up_finds_the_label(site):
    site.queue = Inline(site.context)
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    issue.label("agent:reproduce", by="maintainer")
    await run_catch_up(site)
    [run] = await site.context.store.runs.find(repository_id=site.repo.id)
    assert run.job_kind is JobKind.REPRODUCE


@pytest.mark.parametrize(
    ("author", "command"),
    [("stranger", None), ("maintainer", "/agent"), ("stranger", "/agent thanks, now fix it")],
)
async def test_a_later_fix_gets_the_test_and_knows_whose_report_led_to_it(site, author, command):
    issue = site.repo.open_issue(author, "It breaks", "Like so")
    issue.label("agent:reproduce", by="maintainer")
    await end_as_reproduced(site)
    if command:
        issue.comment("maintainer", command)
    else:
        issue.label("agent", by="maintainer")
    task = await next_task(site)
    assert task.goal == "fix"
    test = task.earlier_test
    assert (test.reproduction.patch, test.cause) == (b"the test", "The cause.")
    assert test.is_from_stranger == (author == "stranger")


async def test_a_reproduction_does_not_hide_an_open_pull_request(site):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    await with_pull(site, issue)
    issue.comment("maintainer", "/agent reproduce")
    await end_as_reproduced(site)
    issue.comment("maintainer", "/agent")
    assert [run.job_kind for run in await runs(site)] == [JobKind.FIX, JobKind.REPRODUCE]


async def test_a_new_bug_report_is_reproduced_once(site):
    site.repo.open_issue("stranger", "A question", "How?", ["question"])
    issue = site.repo.open_issue("stranger", "It breaks", "Like so", ["bug"])
    await end_as_reproduced(site)
    issue.unlabel("bug", by="maintainer")
    issue.label("bug", by="maintainer")
    [run] = await runs(site)
    task = task_of(await site.context.journal_of(run.id))
    assert (task.number, task.goal, task.is_unasked) == (issue.number, "reproduce", True)


async def test_a_report_that_a_writer_wants_fixed_is_not_also_triaged(site):
    site.repo.open_issue("maintainer", "It breaks", "Like so", ["bug", "agent"])
    assert [run.job_kind for run in await runs(site)] == [JobKind.FIX]


async def test_an_old_issue_is_not_triaged(site):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    issue.created_at -= triage.NEW_FOR + timedelta(hours=1)
    issue.label("bug", by="maintainer")
    assert await runs(site) == []


@pytest.mark.parametrize("site", [{"unasked_runs": False}], indirect=True)
async def test_triage_needs_the_operators_consent_and_is_silent_without_it(site):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so", ["bug"])
    assert await runs(site) == []
    assert said(site, issue) == []


@pytest.mark.parametrize("command", ["/agent", "/agent fix this", None])
async def test_a_writers_request_for_a_fix_stops_triage_and_goes_first(site, command):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so", ["bug"])
    await runs(site)
    issue.comment("maintainer", command) if command else issue.label("agent", by="maintainer")
    triage, fix = await runs(site)
    assert (bool(triage.stop), fix.job_kind, fix.stop) == (True, JobKind.FIX, None)
    assert await process_inbox(site.context, site.repo.id, issue.number) == fix
