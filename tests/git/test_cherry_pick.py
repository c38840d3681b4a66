import pytest

from bot.git import Remote
from bot.git.cherry_pick import cherry_pick, is_on, picks_of
from bot.git.merge import with_trailers
from tests.repos import Repo

pytestmark = pytest.mark.anyio


@pytest.fixture
def repo(tmp_path):
    """A repository whose `topic` has two commits, and whose `trunk` has moved on from `stable`."""
    repo = Repo(tmp_path / "repo", {"a": "old\n"})
    repo.git("branch", "-m", "trunk")
    repo.git("branch", "stable")
    repo.git("switch", "--quiet", "-c", "topic")
    repo.commit({"b": "b\n"}, "First")
    repo.commit({"a": "new\n"}, "Second")
    repo.git("switch", "--quiet", "trunk")
    repo.commit({"unrelated": "x\n"}, "Unrelated")
    return repo


def merge(repo, method):
    if method == "rebase":
        repo.git("cherry-pick", "trunk..topic")
    elif method == "squash":
        repo.git("merge", "--squash", "topic")
        repo.git("commit", "-m", "Both (#1)")
    else:
        repo.git("merge", "--no-ff", "-m", "Merge #1", "topic")


async def fetched(mirror, repo):
    """Return the merged pull request's picks, and the tip of `stable`."""
    names = ("trunk", "topic", "stable")
    trunk, topic, stable = [await mirror.fetch(Remote(str(repo.path)), name) for name in names]
    return await picks_of(mirror, trunk, topic), stable


def titles(picked):
    return [[commit.message.strip() for commit in each.pick.written_as] for each in picked]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("merge", [["First"], ["Second"]]),
        ("rebase", [["First"], ["Second"]]),
        ("squash", [["Both (#1)"]]),
    ],
)
async def test_only_the_pull_requests_own_changes_are_picked(mirror, repo, method, expected):
    merge(repo, method)
    picks, stable = await fetched(mirror, repo)
    picked = await cherry_pick(mirror, picks, stable)
    assert titles(picked) == expected
    assert picked[-1].tree == repo.git("rev-parse", "topic^{tree}")
    assert not await is_on(mirror, picks, stable)
    assert await is_on(mirror, picks, repo.git("rev-parse", "trunk"))
    assert await cherry_pick(mirror, picks, repo.git("rev-parse", "topic")) == []


async def test_a_pull_request_with_merges_of_its_own_is_one_change(mirror, repo):
    tree = repo.git("rev-parse", "topic^{tree}")
    repo.git("switch", "--quiet", "topic")
    repo.git("merge", "-m", "Update", "trunk")
    repo.git("switch", "--quiet", "trunk")
    merge(repo, "merge")
    picked = await cherry_pick(mirror, *await fetched(mirror, repo))
    assert titles(picked) == [["First", "Second"]]
    assert picked[0].tree == tree


async def test_a_fast_forward_has_no_picks(mirror, repo):
    repo.git("reset", "--hard", "topic")
    picks, _ = await fetched(mirror, repo)
    assert picks == []


async def test_a_conflict_is_joined_with_the_commits_after_it(mirror, repo):
    repo.git("switch", "--quiet", "topic")
    repo.commit({"c": "c\n"}, "Third")
    repo.git("switch", "--quiet", "stable")
    repo.commit({"a": "older\n"}, "Diverge")
    repo.git("switch", "--quiet", "trunk")
    merge(repo, "merge")
    picked = await cherry_pick(mirror, *await fetched(mirror, repo))
    assert titles(picked) == [["First"], ["Second", "Third"]]
    assert [each.conflicts for each in picked] == [(), ("a",)]
    assert await mirror.read(picked[-1].tree, "c") == b"c\n"


async def test_an_earlier_backport_is_found_although_its_lines_have_changed(mirror, repo):
    merge(repo, "squash")
    repo.git("switch", "--quiet", "stable")
    repo.git("cherry-pick", "-x", "trunk")
    repo.commit({"a": "newer\n"}, "Change it again")
    assert await is_on(mirror, *await fetched(mirror, repo))


@pytest.mark.parametrize(
    ("message", "gap"),
    [("fix: it", "\n\n"), ("Fix\n\nWhy.", "\n\n"), ("Fix\n\nCo-authored-by: A <a@b>", "\n")],
)
def test_trailers_stay_in_one_paragraph(message, gap):
    assert with_trailers(f"{message}\n", ["Key: value"]) == f"{message}{gap}Key: value\n"
