"""Naming a claim by command or label, and what `/agent accept` binds to."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.domain import Commits, Outcome, Proof, Reason
from bot.report.github import answers
from bot.service.execute import open_run
from bot.service.stored_runs import task_of
from tests.service.parts import admitted, next_task, open_site, said, with_pull

pytestmark = pytest.mark.anyio

CLAIMS = "claims:\n  Speed: refactor\n  deps: upgrade\n"
REGRESSED = Proof(verdict="unproved", regressions=("old",))
PROPOSED = Proof(
    verdict="unproved", claim="refactor", reasons=(Reason(code="claim_not_accepted", detail=""),)
)
UNMET = PROPOSED.model_copy(update={"reasons": (Reason(code="claim_not_met", detail=""),)})


@pytest.fixture
def site(database, tmp_path):
    with open_site(database, tmp_path) as site:
        yield site


async def newest_run(site):
    return await open_run(site.context, await site.context.store.runs.newest())


async def with_proof(site, proof, **changes):
    pull, pulls = await with_pull(site), site.context.store.pulls
    record = await pulls.newest()
    commits = Commits(base="base", test=None, head=record.head)
    outcome = Outcome(kind=proof.verdict, proof=proof, commits=commits)
    await pulls.change(record, outcome=outcome, **changes)
    return pull


@pytest.mark.parametrize(
    ("labels", "claim", "ignored"),
    [
        ([("speed", "maintainer")], "refactor", 0),
        ([("speed", "maintainer"), ("deps", "maintainer")], "upgrade", 0),
        ([("speed", "triager")], None, 1),
        ([("speed", "maintainer"), ("deps", "triager")], "refactor", 1),
        ([("bug", "maintainer")], None, 0),
    ],
)
async def test_a_label_names_a_claim_only_if_a_writer_added_it(site, labels, claim, ignored):
    site.repo.grant("triager", "triage")
    site.repo.commit("main", {".github/reprobot.yml": CLAIMS}, by="maintainer")
    issue = site.repo.open_issue("stranger", "It is slow", "Like so")
    for name, by in labels:
        issue.label(name, by=by)
    _, run = await admitted(site, issue)

    task = task_of(await site.context.journal_of(run.id))
    assert (task.claim, len(task.left_out)) == (claim, ignored)


async def test_a_claim_starts_a_run_and_a_later_one_reaches_it(site):
    issue = site.repo.open_issue("stranger", "It is slow", "Like so")
    issue.comment("maintainer", "/agent claim refactor")
    assert (await next_task(site)).claim == "refactor"

    issue.comment("maintainer", "/agent claim check")
    await next_task(site)
    active = await newest_run(site)
    await active.import_messages()
    assert active.journal.view.named_claim == "check"


async def test_a_claim_resumes_a_run_that_opened_no_pull_request(site):
    issue, run = await admitted(site)
    await site.context.store.runs.finish(run, Outcome(kind="not_reproduced"))
    issue.comment("maintainer", "/agent claim upgrade")

    assert await next_task(site)
    active = await newest_run(site)
    assert (active.run.id, active.journal.view.named_claim) == (run.id, "upgrade")


async def test_a_claim_on_a_pull_request_proves_it_again_and_reports(site):
    (await with_pull(site)).comment("maintainer", "/agent claim check")

    assert (await next_task(site)).goal == "prove"
    active = await newest_run(site)
    assert (active.task.claim, active.task.standing_claim) == ("check", "check")
    assert (active.job.needs_model, active.job.is_quiet) == (False, False)


async def test_accepting_stores_exactly_the_regressions_of_the_head(site):
    (await with_proof(site, REGRESSED)).comment("maintainer", "/agent accept")

    assert await next_task(site)
    task = (await newest_run(site)).task
    tree = site.repo.git.resolve("agent/1", "tree")
    assert dict(task.acceptance) == {
        "by": "maintainer",
        "tests": ("old",),
        "base": "base",
        "tree": tree,
    }
    assert task.claim is None


@pytest.mark.parametrize("proof", [Proof(verdict="proved"), UNMET])
async def test_there_may_be_nothing_to_accept(site, proof):
    pull = await with_proof(site, proof)
    pull.comment("maintainer", "/agent accept")

    assert not await next_task(site)
    assert said(site, pull)[0].startswith(answers.NOTHING_TO_ACCEPT)


@pytest.mark.parametrize("moved", ["and is not proved yet", "and was proved after the comment"])
async def test_nothing_is_accepted_for_a_head_that_the_writer_had_not_seen(site, moved):
    later = datetime.now(UTC) + timedelta(minutes=5)
    change = {"head": "0" * 40} if "yet" in moved else {"proved_at": later}
    pull = await with_proof(site, PROPOSED, **change)
    pull.comment("maintainer", "/agent accept")

    assert not await next_task(site)
    assert said(site, pull)[0].startswith("Nothing was accepted")
    assert (await site.context.store.pulls.newest()).named_claim is None
