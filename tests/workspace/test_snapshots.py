import shutil
import subprocess
import sys

import pytest

from bot.git import Entry
from bot.workspace import Recipe
from bot.workspace.snapshots import SnapshotCache
from sandbox import SandboxError
from sandbox.e2b import E2BProvider
from tests.repos import Repo

pytestmark = pytest.mark.anyio

MB = 1_000_000
LARGE = Recipe(setup=(f"head -c {2 * MB} /dev/urandom >~/large",))
HOLD = "import fcntl, sys; fcntl.flock(f := open(sys.argv[1]), fcntl.LOCK_SH); print(); input()"


@pytest.fixture
def use(prepare, tmp_path):
    repo = Repo(tmp_path / "repo", {"app.py": "value = 1\n"})
    return lambda name, cap: prepare(repo, LARGE, repository=name, cache_bytes=cap)


async def kept(provider, *workspaces):
    return [each.repository for each in workspaces if await provider.has_snapshot(each.snapshot)]


async def test_the_least_recently_used_goes_when_the_cache_is_full(use, provider):
    used = {}
    for name in "abac":
        used[name] = await use(name, 5 * MB)
        await used[name].close()
    assert used["a"].from_cache
    assert await kept(provider, *used.values()) == ["a", "c"]


async def test_a_snapshot_stays_until_its_last_user_is_done(use, provider):
    first, second, other = await use("a", MB), await use("a", MB), await use("b", MB)
    await first.close()
    await other.close()
    assert await kept(provider, second, other) == ["a"]
    await second.close()
    assert await kept(provider, second) == []


async def test_another_process_holds_a_snapshot_only_while_it_lives(use, provider, tmp_path):
    workspace = await use("a", MB)
    entry = tmp_path / "snapshot-index/unconfined" / workspace.snapshot
    command = [sys.executable, "-uISc", HOLD, entry]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:  # noqa: ASYNC220
        holder.stdout.readline()
        await workspace.close()
        assert await kept(provider, workspace) == ["a"]
        holder.kill()
    await SnapshotCache(provider, tmp_path, MB).trim()
    assert await kept(provider, workspace) == []


async def test_a_snapshot_whose_entry_was_lost_is_counted_again(use, provider, tmp_path):
    await (await use("a", 5 * MB)).close()
    shutil.rmtree(tmp_path / "snapshot-index")
    again = await use("a", MB)
    await again.close()
    assert (again.from_cache, await kept(provider, again)) == (True, [])


async def test_a_failure_to_drop_costs_no_run_and_is_tried_again(use, provider, monkeypatch):
    async def refuse(name):
        raise SandboxError("Not now.")

    workspace = await use("a", MB)
    with monkeypatch.context() as patch:
        patch.setattr(provider, "drop_snapshot", refuse)
        await workspace.close()
    assert await kept(provider, workspace) == ["a"]
    await workspace.close()
    assert await kept(provider, workspace) == []


async def test_machines_that_share_a_provider_have_snapshots_of_their_own(tmp_path):
    caches = [SnapshotCache(E2BProvider("dummy"), tmp_path / name, MB) for name in "aab"]
    first, again, other = [await cache.owner() for cache in caches]
    assert first == again != other


async def test_a_snapshot_with_a_runs_own_manifests_goes_with_the_run(prepare, mirror, tmp_path):
    repo = Repo(tmp_path / "repo", {"requirements.txt": "one\n"})
    shared = await prepare(repo)
    added = {"requirements.txt": Entry("100644", await mirror.store(b"one\ntwo\n"))}
    own = await prepare(repo, manifests=await mirror.with_entries(shared.base, added))
    assert await own.provider.has_snapshot(own.snapshot)
    await own.close()
    assert not await own.provider.has_snapshot(own.snapshot)
    assert await own.provider.has_snapshot(shared.snapshot)
