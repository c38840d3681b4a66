"""Tests of transient faults in git and LFS, against the GitHub stand-in."""

import hashlib
import socket
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

import standins.github
from bot.git import Access, GitError, PushRefused, Remote, RemoteDown, submodules
from bot.git import remote as transport
from bot.git.lfs import Objects, Pointer
from bot.git.sources import ExternalSource
from bot.github.api.app import App
from bot.github.models import Repository
from bot.github.setup import read_manifest
from bot.settings import Settings
from sandbox.retry import NO_RETRY, RetryPolicy
from standins.github.push_faults import ERRORS
from tests.git.test_mirror import commit_on

pytestmark = pytest.mark.anyio

QUICK = RetryPolicy(minutes=1, first_wait=0.001, longest_wait=0.001)
MAIN = "refs/heads/main"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    permissions, folder = read_manifest()["default_permissions"], tmp_path_factory.mktemp("github")
    with standins.github.serve(folder, permissions=permissions, events=[]) as github:
        yield github


@pytest.fixture
def github(served):
    yield served
    served.faults.clear()
    served.push_faults.clear()


@pytest.fixture
def repo(github):
    return github.create_repo(f"acme/app{len(github.repos)}", {"a.txt": "one\n"}, private=True)


@pytest.fixture
async def remote(github, repo, tmp_path):
    """Return a remote whose token is too old for a refusal to be put down to replication lag."""
    (key := tmp_path / "key").write_text(github.private_key)
    app = App(Settings(app_id=str(github.app_id), private_key_file=key, github_api_url=github.url))
    ours = await app.repo(repo.installation.id, Repository(id=repo.id, full_name=repo.full_name))
    return aged(replace(await ours.remote(), retry=QUICK), minutes=5)


@pytest.fixture
async def commit(mirror, remote):
    return await commit_on(mirror, await mirror.fetch(remote, MAIN), "fixed\n")


@pytest.fixture(params=["fetch", "list", "push", "submodule", "lfs"])
def use(request, mirror, repo, commit, tmp_path):
    """Return a function that runs one operation on the remote, and returns whether it worked."""

    async def use(remote):
        async def give(url):
            return remote

        source, access, tip = (
            ExternalSource(remote.url),
            Access(remote=give),
            repo.branches["main"],
        )
        match request.param:
            case "fetch":
                return await mirror.fetch(remote, MAIN) == tip
            case "list":
                return await mirror.branches(remote, "") == {"main": tip}
            case "push":
                await mirror.push(remote, commit, "agent/1")
                return repo.branches["agent/1"] == commit
            case "submodule":
                try:
                    fetched = await submodules.fetch(tmp_path / "submodules", source, tip, access)
                except submodules.Unavailable:
                    return False
                return await fetched.read(tip, "a.txt") == b"one\n"
        return not await Objects(tmp_path / "lfs").fetch([large_file(repo)], source, access)

    return use


def aged(remote, **age):
    return replace(remote, minted_at=datetime.now(UTC) - timedelta(**age))


def large_file(repo):
    repo.store_lfs(b"large")
    return Pointer(hashlib.sha256(b"large").hexdigest(), 5)


async def test_an_outage_is_waited_out(github, remote, use):
    faults = [github.faults.fail("*", "*.git/*", status) for status in (503, 429)]
    faults.append(github.faults.fail("POST", "*.git/*", 500))
    assert await use(remote)
    assert all(fault.hits for fault in faults)


async def test_an_outage_that_outlasts_the_retries_is_transient(github, remote, use):
    github.faults.fail("*", "*.git/*", 502, times=None)
    with pytest.raises(RemoteDown) as caught:
        await use(replace(remote, retry=NO_RETRY))
    assert caught.value.is_transient


async def test_only_a_new_token_is_tried_again_when_it_is_denied(github, remote, use, monkeypatch):
    monkeypatch.setattr(transport, "NEW_TOKEN_SECONDS", 120)
    fault = github.faults.fail("*", "*.git/*", 404, times=None)
    try:
        assert not await use(remote)
    except GitError as error:
        assert not error.is_transient  # noqa: PT017
    assert fault.hits == 1

    github.faults.clear()
    faults = [github.faults.fail("*", "*.git/*", status) for status in (401, 403, 404)]
    assert await use(aged(remote, seconds=0))
    assert all(fault.hits for fault in faults)


async def test_a_token_that_has_expired_is_left_for_the_service_to_replace(github, mirror, remote):
    fault = github.faults.fail("*", "*.git/*", 401, times=None)
    with pytest.raises(GitError) as caught:
        await mirror.fetch(aged(remote, minutes=61), MAIN)
    assert (caught.value.is_transient, fault.hits) == (True, 1)


async def test_a_closed_port_is_an_outage(mirror):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(RemoteDown):
            await mirror.fetch(Remote(f"http://127.0.0.1:{closed.getsockname()[1]}/repo"), MAIN)


@pytest.mark.parametrize("kind", ERRORS)
async def test_githubs_own_error_on_a_push_is_no_refusal(
    github, repo, mirror, remote, commit, kind
):
    github.push_faults.fail(kind, times=3)
    with pytest.raises(RemoteDown, match=ERRORS[kind].detail or "very many branches"):
        await mirror.push(replace(remote, retry=NO_RETRY), commit, "agent/1")
    assert "agent/1" not in repo.branches
    await mirror.push(remote, commit, "agent/1")
    assert repo.branches["agent/1"] == commit


async def test_a_refusal_is_not_tried_again(repo, mirror, remote, commit):
    repo.push_refusals.append("pre-receive hook declined")
    with pytest.raises(PushRefused):
        await mirror.push(remote, commit, "agent/1")


async def test_a_push_that_failed_but_took_effect_is_done(github, repo, mirror, remote, commit):
    remote = replace(remote, retry=NO_RETRY)
    github.faults.fail("POST", "*/git-receive-pack", 502, after_write=True)
    await mirror.push(remote, commit, "agent/1")

    other = await commit_on(mirror, repo.branches["main"], "rewritten\n")
    github.push_faults.fail("commit_refs", after_write=True)
    await mirror.push(remote, other, "agent/1", replacing=commit)
    assert repo.branches["agent/1"] == other


@pytest.mark.parametrize("took_effect", [True, False])
async def test_a_commit_made_just_after_a_failed_push_is_kept(
    github, repo, mirror, remote, commit, monkeypatch, took_effect
):
    await mirror.push(remote, repo.branches["main"], "agent/1")
    github.push_faults.fail("internal_error", after_write=took_effect)
    push, theirs = transport.push, []

    async def push_and_be_followed(*args):
        try:
            await push(*args)
        finally:
            if not theirs:
                theirs.append(repo.commit("agent/1", {"b.txt": "theirs\n"}, by="acme"))

    monkeypatch.setattr(transport, "push", push_and_be_followed)
    if took_effect:
        await mirror.push(remote, commit, "agent/1")
    else:
        with pytest.raises(PushRefused):
            await mirror.push(remote, commit, "agent/1")
    assert [repo.branches["agent/1"]] == theirs


async def test_a_damaged_lfs_file_is_fetched_again(repo, remote, tmp_path):
    async def give(url):
        return remote

    objects, pointer = Objects(tmp_path), large_file(repo)
    objects.path(pointer).write_bytes(bytes(pointer.size))
    assert not await objects.fetch([pointer], ExternalSource(remote.url), Access(remote=give))
    assert objects.path(pointer).read_bytes() == b"large"
