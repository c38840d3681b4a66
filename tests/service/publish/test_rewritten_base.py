"""Tests that a commit which a maintainer removed from the base is never pushed again."""

import pytest

from bot.errors import ReprobotError
from bot.service.publish.branches import Branch

pytestmark = pytest.mark.anyio
either_way = pytest.mark.parametrize("signed", [False, True], ids=["git", "signed"])


async def refusal(work):
    with pytest.raises(ReprobotError) as raised:
        await work
    return f"{raised.value.code}: {raised.value}"


@either_way
async def test_work_is_moved_onto_the_new_tip_and_proved_there(scene, signed):
    scene.configure(f"signed_commits: {signed}")
    leak = scene.commit({"customers.csv": "names"})
    run = await scene.begin()
    scene.force_push("main~")
    tip = scene.commit({"later": "1"})

    outcome, _ = await run.publish()

    assert scene.branches_with(leak) == []
    assert scene.git("diff", "--name-only", "main", scene.pull.head) == "fix"
    assert scene.proved == [tip] == [outcome.commits.base]


async def test_a_purge_during_the_last_proof_is_seen(scene):
    clean, leak = scene.repo.sha("main"), scene.commit({"customers.csv": "names"})
    scene.during_proof = lambda: scene.force_push(clean)

    await scene.publish()

    assert (scene.branches_with(leak), scene.proved) == ([], [leak, clean])


async def test_an_issue_that_is_closed_during_the_last_proof_gets_no_push(scene):
    scene.during_proof = lambda: scene.repo.issues[0].close("maintainer")

    assert await refusal(scene.publish()) == "stopped: maintainer closed the issue."
    assert list(scene.repo.branches) == ["main"]


async def test_a_base_that_has_only_advanced_is_not_proved_again(scene):
    start, run = scene.repo.sha("main"), await scene.begin()
    scene.commit({"later": "1"})
    await run.publish()
    assert scene.proved == [start]


@pytest.mark.parametrize("path", ["deploy.env", "copy.env"])
async def test_work_that_needs_or_repeats_what_was_purged_is_refused(scene, path):
    scene.commit({"deploy.env": "token\n"})
    run = await scene.begin({path: "token\nmore\n"})
    scene.force_push("main~")
    scene.findings = [("secrets", "copy.env", 1)]

    said = await refusal(run.publish())

    assert said.startswith("base_rewritten")
    assert path in said
    assert list(scene.repo.branches) == ["main"]


@pytest.mark.parametrize("purpose", ["review", "update"])
@either_way
async def test_nothing_is_added_to_a_branch_that_holds_a_removed_commit(scene, purpose, signed):
    scene.configure(f"signed_commits: {signed}")
    leak = scene.commit({"customers.csv": "names"})
    await scene.publish()
    scene.force_push("main~")
    scene.commit({"later": "1"})
    await scene.publish({}, purpose="proof")  # which forgets the pull request's old base
    run, head = await scene.begin(purpose=purpose), scene.pull.head_sha

    for step in (run.publish, run.check):
        assert f"base_rewritten: The work on `{scene.pull.head}` builds on {leak[:12]}" in (
            await refusal(step())
        )
    assert scene.pull.head_sha == head


async def test_an_update_does_not_merge_a_tip_that_was_removed_since(scene):
    await scene.publish()
    leak = scene.commit({"customers.csv": "names"})
    run = await scene.begin({}, purpose="update")
    scene.force_push("main~")

    assert (await refusal(run.publish())).startswith("base_rewritten")
    assert scene.branches_with(leak) == []


async def test_a_branch_that_was_purged_too_takes_a_revision(scene):
    leak = scene.commit({"customers.csv": "names"})
    await scene.publish()
    run, branch = await scene.begin({"more": "1"}, purpose="review"), scene.pull.head
    scene.force_push("main~")
    scene.force_push(scene.commit({"fix": "run0\n"}, "rebased"), branch)

    await run.publish()

    assert scene.branches_with(leak) == []
    assert scene.git("diff", "--name-only", "main", branch).split() == ["fix", "more"]


async def test_a_deleted_branch_is_not_made_again(scene):
    await scene.publish()
    run = await scene.begin(purpose="review")
    scene.repo.delete_branch(scene.pull.head, "maintainer")

    assert (await refusal(run.publish())).startswith("branch_deleted")
    assert list(scene.repo.branches) == ["main"]


@either_way
async def test_a_push_does_not_undo_a_rewind_just_before_it(scene, signed):
    scene.commit({"b": "b"}, "agent/1")
    leak = scene.commit({"customers.csv": "names"}, "agent/1")
    active = (await scene.begin()).active
    mirror = await scene.context.mirror_of(active.repo)
    branch = Branch(active.repo, mirror, "agent/1", signed)
    tree, when = await mirror.tree(await branch.head()), active.run.created_at
    head = await mirror.commit(tree, leak, "More", active.repo.author, when)
    scene.force_push("agent/1~", "agent/1")

    assert (await refusal(branch.push(leak, head, was=leak))).startswith("push_refused")
    assert scene.branches_with(leak) == []


async def test_ci_is_not_released_on_a_removed_commit(scene):
    scene.configure("hold_ci: always")
    scene.commit({"customers.csv": "names"})
    await scene.publish()
    scene.force_push("main~")
    head = scene.pull.head_sha

    assert "CI is still held" in await scene.release()
    assert scene.pull.head_sha == head


async def test_a_pull_request_that_was_moved_to_another_base_can_be_updated(scene):
    scene.commit({"release": "1"}, "release")
    scene.commit({"new": "1"})
    await scene.publish()
    scene.pull.retarget("release", "maintainer")
    run = await scene.begin({}, purpose="update")

    await run.check()
    await run.publish()

    assert scene.repo.sha(f"{scene.pull.head}^2") == scene.repo.sha("release")


async def test_a_base_that_is_unrelated_or_deleted_is_named_as_such(scene):
    run, git = await scene.begin({"a": "changed"}), scene.repo.git
    tree = git.write_files(None, {"other": "1"})
    scene.force_push(git.write_commit(tree, [], "Anew", scene.repo.identity("maintainer")))
    assert (await refusal(run.publish())).startswith("base_rewritten")

    scene.commit({}, "trunk")
    scene.repo.delete_branch("main", "maintainer")
    assert await refusal(run.publish()) == "branch_deleted: There is no branch named `main`."


@pytest.mark.parametrize(("check", "line"), [("secrets", 2), ("protected", 0)])
async def test_a_blocking_finding_stops_a_push_unless_a_person_brought_it(scene, check, line):
    await scene.publish()
    scene.commit({"theirs": "one\nkey\n"}, scene.pull.head)
    scene.findings = [(check, "theirs", line)]
    await scene.publish({"theirs": "two\nkey\n"} if line else None, purpose="review")
    head = scene.pull.head_sha

    said = await refusal(scene.publish({"theirs": "one\nanother key\n"}, purpose="review"))

    assert said.startswith(f"{check}: theirs")
    assert scene.pull.head_sha == head
