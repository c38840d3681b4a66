"""Tests of a mirror that is damaged, read-only, out of space, or locked by a frozen process."""

import asyncio
import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from structlog.testing import capture_logs

from bot.errors import ReprobotError, UsageError
from bot.git import Access, GitError, Mirror, Remote, submodules
from bot.git.sources import ExternalSource
from tests.git.test_mirror import commit_on
from tests.repos import Repo

pytestmark = pytest.mark.anyio

FILES = {"a.txt": "one\n", "folder/b.txt": "two\n"}
ENOUGH_FOR_A_PACK = {f"many/{number}": f"{number}\n" for number in range(100)}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    """Make a repository where fetching `v1` and then HEAD leaves a pack and loose objects."""
    repo = Repo(tmp_path_factory.mktemp("repo"), FILES | ENOUGH_FOR_A_PACK)
    repo.git("tag", "v1")
    repo.commit({"folder/c.txt": "three\n"})
    repo.commit({"folder/d.txt": "four\n"})
    return repo


@pytest.fixture
def remote(repo):
    return Remote(str(repo.path))


@pytest.fixture
async def base(mirror, remote):
    await mirror.fetch(remote, "v1")
    return await mirror.fetch(remote, "HEAD")


def loose(mirror, sha):
    return mirror.path / "objects" / sha[:2] / sha[2:]


def overwrite(path, data):
    path.unlink(missing_ok=True)
    path.write_bytes(data)


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    overwrite(path, data)


HARMS = {
    "empty": lambda path: overwrite(path, b""),
    "garbled": lambda path: overwrite(path, b"\xff\0[garbled\n" * 9),
    "flipped": flip_a_byte,
    "missing": lambda path: shutil.rmtree(path) if path.is_dir() else path.unlink(),
}
DAMAGE = [
    *((harm, "HEAD") for harm in ("empty", "missing")),
    *(("garbled", name) for name in ("config", "packed-refs", "shallow", "refs/tags/v1")),
    *(("missing", name) for name in ("config", "refs", "objects", ".")),
    ("empty", "refs/fetched/*"),
    *((harm, "objects/pack/*.pack") for harm in ("empty", "flipped", "missing")),
    *((harm, "objects/pack/*.idx") for harm in ("empty", "missing")),
    *((harm, "@HEAD:folder/c.txt") for harm in ("empty", "flipped", "missing")),
    ("missing", "@HEAD:folder"),
    ("empty", "@HEAD"),
    ("missing", "@HEAD~1"),
]


def damage(mirror, repo, harm, place):
    """Damage a file of the mirror. `place` is a path, a pattern, or `@` and a revision."""
    if place.startswith("@"):
        path = loose(mirror, repo.git("rev-parse", place[1:]))
    else:
        path = next(mirror.path.glob(place)) if "*" in place else mirror.path / place
    HARMS[harm](path)


async def assert_whole(mirror, repo, base):
    assert await mirror.read(base, "folder/c.txt") == b"three\n"
    files = await mirror.files(base)
    texts = await mirror.texts(files, files)
    assert texts == {path: (repo.path / path).read_text() for path in files}
    assert await mirror.is_ancestor(repo.git("rev-parse", "v1"), base)
    assert await mirror.subjects(base, 5) == ["Change", "Change", "Start"]


@pytest.mark.parametrize(("harm", "place"), DAMAGE)
async def test_a_run_continues_through_damage(mirror, repo, base, harm, place):
    damage(mirror, repo, harm, place)
    await assert_whole(mirror, repo, base)


@pytest.mark.parametrize(("harm", "place"), DAMAGE)
async def test_the_next_run_rebuilds_a_damaged_mirror(mirror, repo, remote, base, harm, place):
    damage(mirror, repo, harm, place)
    mirror = await Mirror.open(mirror.path)
    assert await mirror.fetch(remote, "HEAD") == base
    await assert_whole(mirror, repo, base)
    assert await mirror.read("v1", "a.txt") == b"one\n"


async def test_a_search_does_not_pass_over_a_lost_file(mirror, repo, base):
    damage(mirror, repo, "missing", "@HEAD:folder/c.txt")
    assert (await mirror.git.attempt("grep", "-l", "three", base)).text == f"{base}:folder/c.txt"


async def test_everyday_errors_cost_no_check_of_the_mirror(mirror, base, monkeypatch):
    monkeypatch.setattr("bot.git.repair.repair", lambda git: pytest.fail("checked"))
    assert await mirror.read(base, "absent") is None
    assert (await mirror.git.attempt("grep", "-E", "-e", "(", base)).status == 128
    assert (await mirror.git.attempt("describe", "--tags", "--match=none", base)).status == 128


async def test_a_repair_keeps_the_work_of_other_runs(mirror, repo, remote, base):
    others = [await Mirror.open(mirror.path) for _ in range(3)]
    await asyncio.gather(*(other.fetch(remote, "HEAD") for other in others))
    work = [await commit_on(other, base, f"work {n}\n") for n, other in enumerate(others)]
    damage(mirror, repo, "empty", "objects/pack/*.pack")

    await asyncio.gather(*(assert_whole(each, repo, base) for each in (mirror, *others)))
    for number, other in enumerate(others):
        assert await other.read(work[number], "a.txt") == b"work %d\n" % number


@pytest.mark.parametrize("harm", ["empty", "missing"])
async def test_the_loss_of_a_runs_own_work_is_transient(mirror, base, harm):
    commit = await commit_on(mirror, base, "fixed\n")
    HARMS[harm](loose(mirror, (await mirror.files(commit))["a.txt"].sha))
    with pytest.raises(GitError, match="has been rebuilt") as caught:
        await mirror.patch(base, commit)
    assert caught.value.is_transient

    assert await commit_on(mirror, base, "fixed\n") == commit
    assert b"+fixed" in await mirror.patch(base, commit)


async def test_a_resumed_run_gets_its_base_back_though_no_branch_has_it(mirror, tmp_path):
    repo = Repo(tmp_path / "repo", FILES)
    remote, base = Remote(repo.path.as_uri()), repo.commit({"a.txt": "old\n"})
    repo.git("reset", "--quiet", "--hard", "HEAD~1")
    await mirror.fetch(remote, "refs/heads/main")
    await mirror.ensure(remote, base, None)
    assert await mirror.read(base, "a.txt") == b"old\n"

    shutil.rmtree(repo.path)
    await mirror.ensure(remote, base)


async def test_a_submodules_mirror_is_rebuilt_too(repo, tmp_path):
    source, commit = ExternalSource("", repo.path / ".git"), repo.git("rev-parse", "HEAD")
    mirror = await submodules.fetch(tmp_path, source, commit, Access())
    for place in ("objects/pack/*.pack", "shallow"):
        damage(mirror, repo, "empty", place)
        mirror = await submodules.fetch(tmp_path, source, commit, Access())
        assert await mirror.read(commit, "a.txt") == b"one\n"
        assert await mirror.subjects(commit, 5) == ["Change"]


async def test_a_snapshots_garbled_record_is_made_again(prepare, tmp_path):
    repo = Repo(tmp_path / "repo", FILES)
    await (await prepare(repo)).close()
    (record,) = tmp_path.glob("snapshot-index/*/reprobot-*")
    HARMS["garbled"](record)
    await (await prepare(repo)).close()
    assert int(record.read_text().split()[0]) > 0


async def test_a_damaged_mirror_inside_a_clone_leaves_the_clone_alone(remote, tmp_path):
    clone = Repo(tmp_path / "clone", {"mine.txt": "mine\n"})
    clone.git("tag", "mine")
    refs = clone.git("show-ref")
    mirror = await Mirror.open(clone.path / "data/mirror.git")
    (mirror.path / "HEAD").write_bytes(b"")
    await mirror.fetch(remote, "HEAD")
    assert clone.git("show-ref") == refs


@pytest.mark.parametrize("bare", [False, True])
async def test_a_damaged_source_is_not_taken_for_the_clone_around_it(mirror, base, tmp_path, bare):
    outer = Repo(tmp_path / "outer", {"mine.txt": "mine\n"})
    outer.git("init", "--quiet", *["--bare"] * bare, "inner")
    (outer.path / "inner" / ("HEAD" if bare else ".git/HEAD")).write_bytes(b"")
    with pytest.raises(UsageError, match="inner is not a git repository"):
        await mirror.push(Remote(str(outer.path / "inner")), base, "agent/1")
    assert outer.git("branch", "--list", "agent/*") == ""


async def test_a_source_that_lacks_an_object_is_no_outage(mirror, tmp_path):
    repo = Repo(tmp_path / "repo", FILES)
    sha = repo.git("rev-parse", "HEAD:a.txt")
    (repo.path / ".git/objects" / sha[:2] / sha[2:]).unlink()
    with pytest.raises(UsageError, match=f"(?s)repo is damaged.*{sha}"):
        await mirror.fetch(Remote(str(repo.path)), "HEAD")


async def test_a_linked_work_tree_is_a_source(mirror, tmp_path):
    repo = Repo(tmp_path / "repo", FILES)
    repo.git("worktree", "add", "--quiet", "linked")
    later = repo.commit({"a.txt": "later\n"})
    head = await mirror.fetch(Remote(str(repo.path / "linked/folder")), "HEAD")
    assert head == repo.git("rev-parse", f"{later}~1")


@pytest.mark.parametrize(
    ("number", "message", "is_transient"),
    [(errno.EROFS, "Read-only file system", False), (errno.ENOSPC, "is full", True)],
)
async def test_a_mirror_that_cannot_be_written_to_is_named(
    mirror, monkeypatch, number, message, is_transient
):
    def refuse(*args, **options):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(Path, "touch", refuse)
    with pytest.raises(ReprobotError, match=f"{mirror.path}.*{message}") as caught:
        await Mirror.open(mirror.path)
    assert caught.value.is_transient == is_transient


@pytest.mark.parametrize(
    ("said", "free"),
    [
        ("fatal: write error: No space left on device", 10**9),
        ("error: cannot update ref 'refs/tags/v1': couldn't write 'refs/tags/v1.lock'", 4096),
    ],
)
async def test_a_fetch_that_fills_the_disk_is_transient_and_frees_what_it_took(
    mirror, remote, tmp_path, monkeypatch, said, free
):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free))
    draft = mirror.path / "objects/pack/tmp_pack_1"
    (full := tmp_path / "bin/git").parent.mkdir()
    full.write_text(
        f'#!/bin/sh\ncase "$*" in *" fetch "*) touch {draft}\n'
        f'echo "{said}" >&2; exit 128;; esac\n'
        'PATH=${PATH#*:} exec git "$@"\n'
    )
    full.chmod(0o755)
    monkeypatch.setenv("PATH", f"{full.parent}:{os.environ['PATH']}")
    with pytest.raises(GitError, match="is full") as caught:
        await mirror.fetch(remote, "HEAD")
    assert caught.value.is_transient
    assert not draft.exists()


async def test_a_frozen_process_loses_its_turn_to_fetch(mirror, repo, remote, monkeypatch):
    monkeypatch.setattr("bot.locks.LEASE_SECONDS", 0.2, raising=False)
    script = (
        "import asyncio, pathlib, sys; from bot.git.mirror import Mirror\n"
        "async def main():\n"
        "    async with Mirror(pathlib.Path(sys.argv[1])).lock('fetch'):\n"
        "        print(flush=True); await asyncio.sleep(600)\n"
        "asyncio.run(main())"
    )
    other = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, mirror.path, stdout=subprocess.PIPE
    )
    try:
        await other.stdout.readline()
        other.send_signal(signal.SIGSTOP)
        with capture_logs() as logs:
            async with asyncio.timeout(30):
                assert await mirror.fetch(remote, "HEAD") == repo.git("rev-parse", "HEAD")
        assert "frozen" in logs[-1]["event"]
    finally:
        other.kill()
        await other.wait()
