"""Tests of what set-up gives to a stranger's commit, and keeps of it."""

from dataclasses import replace

import pytest

from bot.config import PATHS
from bot.domain import Reason
from bot.errors import UsageError
from bot.git import Access, Remote
from bot.languages.detect import read_config
from bot.run import Source
from bot.run.prepare import prepared
from bot.run.strangers import Stranger, UnapprovedDependencies
from sandbox.protocol import CLOSED, OPEN
from tests import calc
from tests.repos import Repo
from tests.workspace.providers import shell

pytestmark = pytest.mark.anyio

SETUP = "setup: ['echo ${#TOKEN} $(cat requirements.txt) $(ls) >~/set-up-saw']"
FILES = calc.FILES | {
    PATHS[0]: calc.CONFIG.replace("setup: []", SETUP) + "network: {allow: [packages.invalid]}\n",
    "requirements.txt": "old\n",
}
BASE_FILES = "calc.py requirements.txt tests"


@pytest.fixture
def set_up_for(tmp_path, mirror, provider, run_context):
    """Return a function that commits files on top of base, and prepares to prove that commit.

    The provider only claims to confine: these tests are of what it is given.
    """
    provider.capabilities = replace(provider.capabilities, confines=True)
    repo = Repo(tmp_path / "repo", FILES)
    base = repo.git("rev-parse", "HEAD")

    async def set_up_for(files, *, is_stranger=True, is_approved=False):
        repo.commit(files)
        head = await mirror.fetch(Remote(str(repo.path)), "HEAD")
        stranger = Stranger(head, is_approved) if is_stranger else None
        access = Access(secrets={"TOKEN": "twelve-signs"})
        source = Source("calc", mirror, base, base, head, access, stranger=stranger)
        config = await read_config(mirror, base)
        return prepared(provider, source, config, run_context, approved=await mirror.tree(head))

    return set_up_for


async def seen_by_set_up(preparing):
    async with preparing as ready, ready.workspace.checkout() as checkout:
        return await shell(checkout, "cat ~/set-up-saw")


async def test_set_up_has_only_bases_files_and_no_secret_and_then_no_host(set_up_for, provider):
    writers = await set_up_for({"theirs.py": ""}, is_stranger=False)
    assert await seen_by_set_up(writers) == f"12 old {BASE_FILES}"
    assert provider.networks[-1].allow == ("packages.invalid",)

    provider.networks.clear()
    assert await seen_by_set_up(await set_up_for({})) == f"0 old {BASE_FILES}"
    first, *later = provider.networks
    assert (first, set(later)) == (OPEN, {CLOSED})


async def test_results_on_their_commit_are_not_cached(set_up_for, run_context, monkeypatch):
    async with await set_up_for({"theirs.py": ""}) as ready:
        stored = []

        async def put(key, value):
            stored.append(key)

        monkeypatch.setattr(run_context.cache, "put", put)
        mirror = ready.workspace.mirror
        head = await mirror.fetch(Remote(str(mirror.path.with_name("repo"))), "HEAD")
        assert await ready.prover.at(await ready.workspace.at(head)).passing_on_base()
    assert stored == []


async def test_their_dependencies_wait_for_an_approval_of_that_commit(set_up_for, provider):
    with pytest.raises(UnapprovedDependencies, match=r"\+new") as raised:
        await seen_by_set_up(await set_up_for({"requirements.txt": "old\nnew\n"}))
    assert provider.networks == []

    request = Reason(code=raised.value.code, detail=str(raised.value))
    commit = request.detail.split()[1]
    assert request.asks_approval
    assert Stranger(commit).is_approved_by(request)
    assert not Stranger("0" * 40).is_approved_by(request)
    assert not Stranger(commit).is_approved_by(request.model_copy(update={"code": "approve_plan"}))

    approved = await set_up_for({"theirs.py": ""}, is_approved=True)
    assert await seen_by_set_up(approved) == f"0 old new {BASE_FILES}"


async def test_nothing_of_theirs_runs_unconfined(set_up_for, provider):
    provider.capabilities = replace(provider.capabilities, confines=False)
    with pytest.raises(UsageError, match="never runs in the `unconfined` sandbox"):
        await seen_by_set_up(await set_up_for({}))
    assert provider.networks == []
