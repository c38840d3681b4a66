import asyncio
import base64
import os
import subprocess
import sys
import zlib
from datetime import UTC, datetime

import pytest

from bot.errors import UsageError
from bot.git import BadChange, Change, Entry, GitError, Identity, Mirror, PushRefused, Remote
from tests.repos import Repo

pytestmark = pytest.mark.anyio

BOT = Identity("Reprobot", "bot@example.invalid")
NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)
LATIN = os.fsdecode(b"caf\xe9.txt")


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", {"a.txt": "one\n", "folder/b.txt": "two\n"})


@pytest.fixture
def remote(repo):
    return Remote(str(repo.path))


@pytest.fixture
async def base(mirror, remote):
    return await mirror.fetch(remote, "HEAD")


async def commit_on(mirror, parent, text):
    entry = Entry("100644", await mirror.store(text.encode()))
    tree = await mirror.with_entries(parent, {"a.txt": entry})
    return await mirror.commit(tree, parent, "Change a", BOT, NOON)


async def test_a_local_path_takes_any_revision(mirror, repo, remote):
    first = repo.git("rev-parse", "HEAD")
    repo.git("tag", "-a", "v1", "-m", "One")
    repo.git("switch", "--quiet", "-c", "rel/#1+a,b")
    second = repo.commit({"a.txt": "changed\n"}, "Second")
    for rev in ("HEAD~1", "v1", first[:8], ":/Start"):
        assert await mirror.fetch(remote, rev) == first
    assert await mirror.fetch(Remote(str(repo.path / "folder")), "rel/#1+a,b") == second
    assert await mirror.merge_base("v1", second) == first
    assert await mirror.subjects(second, 5) == ["Second", "Start"]


async def test_bad_sources_are_named(mirror, remote, tmp_path):
    (tmp_path / "plain").mkdir()
    empty = Repo(tmp_path / "empty")
    for source, rev, message in [
        (Remote(str(tmp_path / "absent")), "HEAD", "absent is not a git repository"),
        (Remote(str(tmp_path / "plain")), "HEAD", "plain is not a git repository"),
        (Remote(str(empty.path)), "HEAD", "no commits"),
        (remote, "nope", "Unknown revision `nope`"),
        (remote, "1" * 40, "Unknown revision"),
        (remote, "HEAD:a.txt", "Unknown revision"),
        (remote, "--all", "Unknown revision"),
    ]:
        with pytest.raises(UsageError, match=message):
            await mirror.fetch(source, rev)


async def test_kinds_of_clone_that_cannot_serve_are_named(mirror, repo, tmp_path):
    repo.commit({"a.txt": "changed\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--quiet", "--bare", "--filter=blob:none", repo.path.as_uri(), "../partial")
    repo.git("init", "--quiet", "--object-format=sha256", "../long")
    repo.git("-C", "../long", "commit", "--allow-empty", "--message", "Start")
    for name, message in [("partial", "without `--filter`"), ("long", "SHA-256")]:
        with pytest.raises(UsageError, match=message):
            await mirror.fetch(Remote(str(tmp_path / name)), "HEAD")


async def test_unrelated_commits_have_no_merge_base(mirror, repo, remote, base):
    repo.git("switch", "--quiet", "--orphan", "other")
    repo.commit({"c.txt": "three\n"})
    with pytest.raises(UsageError, match="no history in common"):
        await mirror.merge_base(base, await mirror.fetch(remote, "other"))


async def test_a_shallow_bare_source_can_be_fetched_pushed_to_and_deepened(mirror, repo, tmp_path):
    repo.commit({"a.txt": "changed\n"}, "Second")
    repo.git("clone", "--quiet", "--bare", "--depth=1", repo.path.as_uri(), "../shallow")
    shallow = Remote(str(tmp_path / "shallow"))
    base = await mirror.fetch(shallow, "HEAD")
    assert await mirror.fetch(shallow, "main") == base
    assert await mirror.subjects(base, 5) == ["Second"]

    commit = await commit_on(mirror, base, "fixed\n")
    await mirror.push(shallow, commit, "agent/1")
    assert await mirror.branches(shallow, "agent/") == {"agent/1": commit}

    repo.git("-C", "../shallow", "fetch", "--quiet", "--unshallow")
    assert await mirror.subjects(await mirror.fetch(shallow, "HEAD"), 5) == ["Second", "Start"]


async def test_a_push_leaves_only_a_branch_and_runs_nothing(mirror, repo, remote, base, tmp_path):
    script = f"#!/bin/sh\ntouch {tmp_path}/ran\n"
    for name in ("pre-receive", "update", "post-receive", "reference-transaction", "monitor"):
        (hook := repo.path / ".git/hooks" / name).write_text(script)
        hook.chmod(0o755)
    (repo.path / "a.txt").write_text("unsaved\n")
    repo.git("config", "receive.denyCurrentBranch", "updateInstead")
    repo.git("config", "core.fsmonitor", str(hook))
    commit = await commit_on(mirror, base, "fixed\n")

    await mirror.push(remote, commit, "agent/#1+a,b")
    await mirror.push(remote, commit, "agent/#1+a,b")
    with pytest.raises(PushRefused, match="checked out"):
        await mirror.push(remote, commit, "main")

    assert await mirror.branches(remote, "") == {"agent/#1+a,b": commit, "main": base}
    assert (repo.path / "a.txt").read_text() == "unsaved\n"
    assert not (tmp_path / "ran").exists()


async def test_a_push_never_overwrites(mirror, remote, base):
    theirs, ours = [await commit_on(mirror, base, text) for text in ("theirs\n", "ours\n")]
    await mirror.push(remote, theirs, "agent/1")
    with pytest.raises(PushRefused, match="non-fast-forward"):
        await mirror.push(remote, ours, "agent/1")
    with pytest.raises(GitError):
        await mirror.push(remote, f"+{ours}", "agent/1")
    with pytest.raises(UsageError, match="does not allow"):
        await mirror.push(remote, ours, "agent/a b")
    assert await mirror.branches(remote, "agent/") == {"agent/1": theirs}


async def test_the_operators_git_settings_change_nothing(mirror, base, tmp_path, monkeypatch):
    commit = await commit_on(mirror, base, "é\r\n")
    patch = await mirror.patch(base, commit)
    (tmp_path / ".gitconfig").write_text("[i18n]\ncommitEncoding = latin1\n[core]\nautocrlf = true")
    for name, value in {
        "HOME": str(tmp_path),
        "GIT_CONFIG_GLOBAL": str(tmp_path / ".gitconfig"),
        "GIT_CONFIG_PARAMETERS": "'i18n.commitEncoding=latin1'",
        "GIT_DIR": str(tmp_path / "repo/.git"),
        "GIT_DIFF_OPTS": "--unified=0",
        "GIT_OBJECT_DIRECTORY": str(tmp_path),
        "GIT_COMMITTER_NAME": "operator",
        "TZ": "Asia/Tokyo",
    }.items():
        monkeypatch.setenv(name, value)
    assert await commit_on(mirror, base, "é\r\n") == commit
    assert await mirror.patch(base, commit) == patch


async def test_tasks_and_processes_share_a_mirror(repo, remote, tmp_path):
    commits = [repo.commit({"a.txt": f"{number}\n"}) for number in range(4)]
    repo.git("tag", "v1")
    script = (
        "import asyncio, pathlib, sys; from bot.git import mirror as m, remote as r\n"
        "mirror = asyncio.run(m.Mirror.open(pathlib.Path(sys.argv[1])))\n"
        "print(asyncio.run(mirror.fetch(r.Remote(sys.argv[2]), 'HEAD')))"
    )
    other = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, tmp_path / "shared", remote.url, stdout=subprocess.PIPE
    )

    async def fetch(rev):
        return await (await Mirror.open(tmp_path / "shared")).fetch(remote, rev)

    while other.returncode is None:
        assert await asyncio.gather(*(fetch(f"HEAD~{n}") for n in (3, 2, 1, 0))) == commits
    assert (await other.communicate())[0].decode().strip() == commits[-1]


async def test_a_fetch_survives_a_killed_one_and_a_moved_tag(mirror, repo, remote, base):
    repo.git("tag", "v1")
    await mirror.fetch(remote, "HEAD")
    repo.git("tag", "--delete", "v1")
    head = repo.commit({"a.txt": "changed\n"})
    repo.git("tag", "v1/final")
    (mirror.path / "packed-refs.lock").touch()
    await mirror.fetch(remote, "HEAD")
    assert await mirror.tree("v1/final") == await mirror.tree(head)


async def test_trees_are_read_and_edited_without_a_checkout(mirror, base):
    old = await mirror.files(base)
    entry = Entry("100755", await mirror.store(b"\0\xff"))
    edits = {LATIN: entry, "folder": entry, "folder/b.txt": None, "tab\tline\n": entry}
    tree = await mirror.with_entries(base, edits)

    assert await mirror.files(tree) == {"a.txt": old["a.txt"]} | {
        path: entry for path in edits if edits[path]
    }
    assert set(await mirror.changes(base, tree)) == {
        Change(path, old.get(path), new) for path, new in edits.items()
    }
    assert await mirror.read(tree, LATIN) == b"\0\xff"
    assert [await mirror.read(base, path) for path in ("folder", "absent", "../x")] == [None] * 3
    with pytest.raises(UsageError, match="Unknown revision"):
        await mirror.read("1" * 40, "a.txt")


async def test_a_patch_carries_every_kind_of_change(mirror, repo, remote):
    repo.commit({"dos.txt": b"a\r\nb\r\n", "image": bytes(range(256)) * 9, "run": "x \n"})
    base = await mirror.fetch(remote, "HEAD")
    (repo.path / "run").chmod(0o755)
    (repo.path / "link").symlink_to("a.txt")
    repo.commit(
        {"dos.txt": b"a\r\nc \r\n", "image": bytes(range(256)) * 8, LATIN: b"\xe9", "a.txt": None}
    )
    head = await mirror.fetch(remote, "HEAD")
    assert await mirror.with_patch(base, await mirror.patch(base, head)) == await mirror.tree(head)
    assert await mirror.with_patch(base, await mirror.patch(base, base)) == await mirror.tree(base)


@pytest.mark.parametrize("path", [".git/config", "a/.GIT/x", "../x", "a/../../x", "git~1/x"])
async def test_no_change_reaches_outside_the_tree(mirror, base, path):
    patch = (
        f"diff --git a/{path} b/{path}\nnew file mode 100644\n"
        f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"
    )
    with pytest.raises(BadChange, match="invalid path"):
        await mirror.with_patch(base, patch.encode())
    with pytest.raises(BadChange, match=path):
        await mirror.with_entries(base, {path: Entry("100644", await mirror.store(b"x"))})


async def test_a_patch_is_refused_if_it_is_garbled_or_would_unpack_too_large(mirror, base):
    def binary(kind, size, data):
        packed = zlib.compress(data)
        line = chr(ord("A") + len(packed) - 1) + base64.b85encode(packed, pad=True).decode()
        return (
            f"diff --git a/a.txt b/a.txt\nindex {old}..{'1' * 40} 100644\n"
            f"GIT binary patch\n{kind} {size}\n{line}\n\n"
        ).encode()

    old = (await mirror.files(base))["a.txt"].sha
    to_a_gigabyte = b"\x04\x80\x80\x80\x80\x04\x90\x04"
    for patch, message in [
        (b"not a patch\n", "git refused"),
        (binary("literal", 3_000_000_000, b"x"), "larger than the limit"),
        (binary("delta", len(to_a_gigabyte), to_a_gigabyte), "over limit"),
    ]:
        with pytest.raises(BadChange, match=message):
            await mirror.with_patch(base, patch)


async def test_a_commit_keeps_its_message_and_author(mirror, repo, remote, base):
    message = "--amend $(id) é\n\n# not a comment"
    commit = await mirror.commit(await mirror.tree(base), base, message, BOT, NOON)
    await mirror.push(remote, commit, "agent/1")
    assert repo.git("log", "-1", "--format=%an|%ce|%ct|%P|%B", "agent/1") == (
        f"Reprobot|bot@example.invalid|{NOON.timestamp():.0f}|{base}|{message}"
    )
