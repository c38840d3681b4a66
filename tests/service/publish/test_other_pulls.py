"""Publishing work on top of someone else's pull request, and backports."""

from unittest.mock import AsyncMock

import pytest

from bot.domain import Outcome, Work
from bot.git import Entry
from bot.run.start import NoBackport, start_of
from bot.service import execute
from bot.service.active_run import DailyBudgetExceeded
from bot.service.publish.pull_request import TheirWorkflowsChanged
from tests.service.parts import deliver, next_task, said

pytestmark = pytest.mark.anyio

WORKFLOW = ".github/workflows/ci.yml"


def contributed(scene, files):
    fork = scene.repo.fork("stranger")
    fork.commit("fix", files, by="stranger", message="Their fix")
    return scene.repo.open_pull("stranger", "fix", "Their fix", fork=fork)


def merged(scene, files):
    for name in ("stable", "old"):
        scene.commit({name: name}, name)
    pull = contributed(scene, files)
    pull.merge("maintainer")
    return pull


async def ask(scene, pull, command):
    """Give a command, and return the publication of the run that it starts."""
    pull.comment("maintainer", f"/agent {command}")
    await deliver(scene)
    run = await scene.context.store.runs.newest(issue=pull.number)
    return await execute._fetch(await execute.open_run(scene.context, run))


async def publish(scene, publication, files=None):
    """Publish the run's start with these files added, and return our pull request."""
    source, active = publication.source, publication.active
    mirror, base = source.mirror, source.head or source.base
    await publication.require_possible()
    start = await start_of(active.task, source)
    entries = {p: Entry("100644", await mirror.store(t)) for p, t in (files or {}).items()}
    whole = await mirror.patch(base, await mirror.with_entries(start.commit, entries))
    outcome = Outcome(kind="proved", work=Work(base=base, test=b"", whole=whole))
    await active.job.publish(publication, outcome)
    await scene.context.store.runs.finish(active.run, outcome)
    return scene.repo.pulls[-1]


@pytest.mark.parametrize("command", ["test", "backport stable"])
async def test_their_workflows_are_refused_before_the_run(scene, command):
    pull = (contributed if command == "test" else merged)(scene, {WORKFLOW: "on: push\n"})
    publication = await ask(scene, pull, command)
    with pytest.raises(TheirWorkflowsChanged, match=WORKFLOW):
        await publication.require_possible()


async def test_their_commits_are_kept_when_the_base_has_newer_workflows(scene):
    theirs = contributed(scene, {"a": "fixed"})
    tip = scene.commit({WORKFLOW: "on: push\n"})
    ours = await publish(scene, await ask(scene, theirs, "test"), {"test": b"test"})
    assert scene.git("log", "-1", "--format=%P", f"{ours.head}^").split() == [theirs.head_sha, tip]
    assert scene.git("diff", "--name-only", tip, ours.head).split() == ["a", "test"]


async def test_a_forks_commits_hold_ci_although_a_writer_opened_the_pull_request(scene):
    fork = scene.repo.fork("stranger")
    fork.commit("fix", {"a": "fixed"}, by="stranger")
    theirs = scene.repo.open_pull("maintainer", "fix", "Their fix", fork=fork)
    ours = await publish(scene, await ask(scene, theirs, "test"), {"test": b"test"})
    assert "[skip ci]" in scene.git("log", "-1", "--format=%s", ours.head)


async def test_each_branch_gets_one_backport_and_needs_no_model(scene):
    theirs = merged(scene, {"a": "fixed"})
    for name in ("stable", "old"):
        publication = await ask(scene, theirs, f"backport {name}")
        task = publication.active.task
        assert not (await start_of(task, publication.source)).needs_model(task)
        ours = await publish(scene, publication)
        assert (ours.base, ours.head) == (name, f"agent/{theirs.number}-backport-{name}")
        assert scene.git("diff", "--name-only", name, ours.head) == "a"

    theirs.comment("maintainer", "/agent backport old")
    await deliver(scene)
    assert f"#{ours.number}" in said(scene, theirs)[-1]
    assert len(await scene.context.store.runs.find(issue=theirs.number)) == 2


async def test_only_a_backport_starts_with_the_days_budget_spent(scene, monkeypatch):
    run_task = AsyncMock()
    monkeypatch.setattr(execute, "run_task", run_task)
    monkeypatch.setattr(scene.context.store.ledger, "spent_since", AsyncMock(return_value={0: 1e6}))
    backport = await ask(scene, merged(scene, {"a": "fixed"}), "backport stable")
    scene.commit({"a": "other"}, "other")
    test = await ask(scene, scene.repo.open_pull("maintainer", "other", "Another fix"), "test")

    await execute._run(backport.active, backport)
    with pytest.raises(DailyBudgetExceeded):
        await execute._run(test.active, test)
    assert [call.args[0].goal for call in run_task.await_args_list] == ["backport"]


async def test_the_author_is_kept_while_ci_is_held_and_after_its_release(scene):
    theirs = merged(scene, {"a": "fixed"})
    publication = await ask(scene, theirs, "backport stable")
    ours = await publish(scene, publication)
    show = ("log", "--format=%an, %cn: %s", f"stable..{ours.head}")
    assert scene.git(*show) == f"stranger, {scene.github.bot}: Their fix [skip ci]"
    ours.comment("maintainer", "/agent ci")
    await next_task(scene, theirs.number)
    assert scene.git(*show) == f"stranger, {scene.github.bot}: Their fix"


async def test_a_signed_backport_credits_its_author(scene):
    scene.configure("signed_commits: true\n")
    ours = await publish(scene, await ask(scene, merged(scene, {"a": "fixed"}), "backport stable"))
    credited = scene.git("log", "-1", "--format=%B", ours.head).split("\n")[-1]
    assert credited.startswith("Co-authored-by: stranger <")


async def test_a_change_that_the_branch_has_is_not_backported(scene):
    theirs = merged(scene, {"a": "fixed"})
    scene.commit({"a": "fixed"}, "stable")
    publication = await ask(scene, theirs, "backport stable")
    with pytest.raises(NoBackport, match="has this change already"):
        await publication.require_possible()


@pytest.mark.parametrize("command", ["test", "backport stable"])
async def test_a_revision_still_knows_that_the_code_is_a_forks(scene, command):
    theirs = (contributed if command == "test" else merged)(scene, {"a": "fixed"})
    ours = await publish(scene, await ask(scene, theirs, command), {"test": b"test"})
    ours.comment("maintainer", "/agent rename it")
    task = await next_task(scene, theirs.number)
    assert task.goal == "revise"
    assert task.other_pull.is_fork
