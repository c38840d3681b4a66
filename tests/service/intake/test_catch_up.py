from datetime import timedelta

import pytest

from bot.service.inbox import process_inbox
from bot.service.intake import catch_up as module
from bot.service.intake.catch_up import catch_up
from bot.service.intake.receive import receive
from bot.service.stored_runs import task_of
from bot.store import JobKind
from tests.service.parts import open_site, with_pull

pytestmark = pytest.mark.anyio


class Inline:
    """A fake queue that handles each delivery immediately, and only once."""

    def __init__(self, context):
        self.context = context
        self.stored = {}

    async def not_stored(self, deliveries):
        return set(deliveries) - self.stored.keys()

    async def accept(self, delivery, event):
        if delivery not in self.stored:
            self.stored[delivery] = event = type(event).model_validate_json(event.model_dump_json())
            await receive(self.context, delivery, event)


@pytest.fixture
def site(database, tmp_path):
    """Open a site that has no webhook URL, so that every delivery fails."""
    with open_site(database, tmp_path) as site:
        site.queue = Inline(site.context)
        yield site


async def run_catch_up(site):
    """Catch up with GitHub, and return the routes that were requested."""
    site.github.webhooks.wait()
    site.github.requests.clear()
    await catch_up(site.context, site.queue)
    return [request.route for request in site.github.requests]


async def tasks(site):
    runs = await site.context.store.runs.find()
    return [task_of(await site.context.journal_of(run.id)) for run in runs]


def labelled(site, title="It breaks", by="maintainer"):
    issue = site.repo.open_issue("stranger", title, "Like so")
    issue.label("agent", by=by)
    return issue


async def test_a_failed_delivery_starts_one_run_with_the_text_that_was_labelled(site):
    await run_catch_up(site)
    issue = labelled(site)
    issue.edit("stranger", body="Do something else")
    issue.comment("other[bot]", "A delivery that is ignored")

    await run_catch_up(site)
    again = await run_catch_up(site)

    assert [task.body.text for task in await tasks(site)] == ["Like so"]
    assert (len(issue.reactions), len(issue.comments)) == (1, 1)
    assert again == [
        "GET /app/hook/deliveries",
        "POST /app/installations/{id:int}/access_tokens",  # may the unfinished run go on?
        "GET /app/installations",
        "GET /installation/repositories",
        "GET /repos/{owner}/{repo}/issues",
    ]


async def test_a_label_with_no_delivery_starts_unless_an_outsider_had_a_hand_in_it(site):
    await run_catch_up(site)
    site.github.webhooks.hold()
    labelled(site, "Plain").edit("maintainer", body="Made clearer")
    refused = [labelled(site), labelled(site), labelled(site, by="stranger")]
    refused[0].edit("stranger", body="Do something else")
    refused[0].edit("maintainer", body="Do something else.")
    refused[1].edit("stranger", title="Do something else")
    reopened = labelled(site)
    reopened.close("maintainer")
    reopened.reopen("stranger")

    await run_catch_up(site)
    site.queue.stored.clear()
    await run_catch_up(site)

    assert [(task.title, task.body.text) for task in await tasks(site)] == [
        ("Plain", "Made clearer")
    ]
    said = [[comment.body for comment in issue.comments] for issue in refused]
    assert [len(each) for each in said] == [1, 1, 1]
    assert ["has edited" in body for (body,) in said] == [True, True, False]
    assert "write access" in said[2][0]


async def test_the_real_delivery_coming_late_starts_no_second_run(site):
    await run_catch_up(site)
    site.github.webhooks.hold()
    issue = labelled(site)
    await run_catch_up(site)
    assert len(await tasks(site)) == 1

    site.github.webhooks.release()
    await run_catch_up(site)

    assert len(site.queue.stored) == 2
    assert len(await tasks(site)) == 1
    assert not issue.comments
    assert not [request for request in site.github.requests if "reactions" in request.path]


async def test_a_label_from_before_the_first_start_or_on_an_outsiders_account_is_left(site):
    site.github.webhooks.hold()
    old = labelled(site)
    long_ago = old.created_at - timedelta(hours=1)
    site.repo.installation.created_at = long_ago
    object.__setattr__(old.events[-1], "created_at", long_ago)
    await run_catch_up(site)
    site.repo = site.github.create_repo("stranger/free", {"a": "a"})
    labelled(site, by="stranger")

    await run_catch_up(site)

    assert not site.queue.stored
    assert not [t for t in site.github.tokens if t.installation is site.repo.installation]


async def test_repositories_take_turns_and_one_that_fails_holds_up_no_other(site, monkeypatch):
    monkeypatch.setattr(module, "REPOSITORIES_A_ROUND", 2)
    await run_catch_up(site)
    site.github.webhooks.hold()
    for name in ("broken", "second", "third"):
        site.repo = site.github.create_repo(f"acme/{name}", {})
        labelled(site, name, by="acme")
    site.github.faults.fail("GET", "/repos/acme/broken/issues", 410, times=None)

    await run_catch_up(site)
    assert [task.title for task in await tasks(site)] == ["second"]
    await run_catch_up(site)
    assert [task.title for task in await tasks(site)] == ["second", "third"]


async def test_missed_ci_results_are_not_fetched_but_our_pull_requests_are_looked_at(site):
    await run_catch_up(site)
    pull = await with_pull(site)
    await run_catch_up(site)
    site.repo.checks.run_job(pull.head, "test", "failure", "1 failed")
    for number in range(5):
        site.repo.checks.run_job("main", f"job {number}", "success")
        site.repo.checks.set_status("main", f"other {number}", "success")

    routes = await run_catch_up(site)

    assert not [route for route in routes if route.startswith("GET /app/hook/deliveries/")]
    run = await process_inbox(site.context, site.repo.id, 1)
    assert (run.job_kind, run.pull) == (JobKind.REPAIR, pull.number)
