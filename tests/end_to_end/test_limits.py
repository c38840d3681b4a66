"""Tests that oversized input is refused with an explanation, before it costs anything."""

import io

import pytest
from PIL import Image

from standins import rig
from tests import calc
from tests.command import run_in_fork
from tests.repos import Repo
from tests.world import git

# git keeps one copy of it, so the repository is large only once it is checked out.
HEAVY = {"blob": bytes(4_000_000)}


def copy_often(run):
    blob = run("rev-parse", "HEAD:blob")
    return [w for n in range(1001) for w in ("--cacheinfo", f"100644,{blob},copy{n}")]


def long_thread(issue):
    for _ in range(7):
        issue.comment("stranger", "log line\n" * 7_000)


def many_comments(issue):
    for _ in range(501):
        issue.comment("stranger", "+1")


def long_history(issue):
    issue.repo.kilobytes = 11_000_000


def large_files(issue):
    repo = issue.repo
    repo.commit("main", HEAVY, "maintainer")
    git(repo, "read-tree", "main")
    git(repo, "update-index", "--add", *copy_often(lambda *args: git(repo, *args)))
    commit = repo.signed_commit(git(repo, "write-tree"), [repo.sha("main")], "Copy", "maintainer")
    repo.move("refs/heads/main", commit, "maintainer")


@pytest.mark.parametrize(
    ("grow", "words"),
    [
        (long_thread, "the limit is 400,000"),
        (many_comments, "501 comments"),
        (long_history, "11.3 GB with its history"),
        (large_files, "files take 4.1 GB"),
    ],
)
def test_the_issue_is_told_which_limit_it_is_past(world, grow, words):
    repo = world.github.create_repo(f"acme/{grow.__name__}", calc.FILES, installed=False)
    repo.grant("maintainer", "write")
    grow(issue := repo.open_issue("reporter", calc.TITLE, calc.BODY))
    world.github.install(repo, by="maintainer")
    issue.label("agent", by="maintainer")

    ended = world.logged("finished")
    (comment,) = (each for each in issue.comments if each.author == world.github.bot)
    assert ended["outcome"] == "failed"
    assert words in comment.body
    assert "/agent retry" not in comment.body
    assert world.claude.requests == []
    ours = [line["event"] for line in world.service.log if line.get("run") == ended["run"]]
    assert "command ran" not in ours


def test_images_past_the_limits_are_left_out_and_named(world):
    Image.new("RGB", (2, 2)).save(data := io.BytesIO(), "PNG")
    repo = world.repo()
    first, second, third = (
        " ".join(f"![]({repo.attach(data.getvalue())})" for _ in range(n)) for n in (11, 9, 2)
    )
    world.then(calc.GIVE_UP)
    issue = repo.open_issue("reporter", calc.TITLE, first)
    issue.comment("stranger", second)
    issue.comment("stranger", third)
    issue.label("agent", by="maintainer")

    assert world.finished() == "not_reproduced"
    blocks = world.claude.requests[0]["messages"][0]["content"]
    assert [block["type"] for block in blocks].count("image") == 20
    assert issue.comments[-1].body.count("only 10 images of a post are read, and 20 in all") == 2


def test_the_command_exits_with_2(world, tmp_path):
    repo = Repo(tmp_path / "repo", HEAVY)
    repo.git("update-index", "--add", *copy_often(repo.git))
    repo.git("commit", "--quiet", "--message", "Copy")

    env = rig.environment(world.settings | {"REPROBOT_DATA_DIR": str(tmp_path / "data")})
    arguments = ["fix", str(repo.path), "--issue", "-"]
    code, _, errors = run_in_fork(arguments, env, tmp_path, calc.BODY.encode())

    assert (code, world.claude.requests) == (2, [])
    assert "files take 4.1 GB" in errors
