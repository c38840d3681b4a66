"""Tests of fetching submodules and LFS files from the GitHub stand-in, with installation tokens."""

import hashlib
import itertools
from functools import partial

import pytest

import standins.github
from bot.git import Access, Entry
from bot.git.sources import resolve
from bot.github.api.app import App
from bot.github.models import Repository
from bot.github.setup import read_manifest
from bot.languages.dependencies import FILE_RULES
from bot.settings import Settings
from bot.workspace import Recipe, Workspace
from standins.github.state.git import TreeEntry as HostedEntry
from tests.repos import Repo
from tests.workspace.providers import shell

pytestmark = pytest.mark.anyio

LFS = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    permissions, folder = read_manifest()["default_permissions"], tmp_path_factory.mktemp("github")
    with standins.github.serve(folder, permissions=permissions, events=[]) as github:
        yield github


@pytest.fixture
def create(github):
    owner = f"org{len(github.repos)}"

    def create(name, files=None, **options):
        files = LFS | (files or {})
        return github.create_repo(f"{owner}/{name}", files, **{"private": True} | options)

    return create


@pytest.fixture
def hosted(github, provider, mirror, run_context, tmp_path):
    (key := tmp_path / "key").write_text(github.private_key)
    app = App(Settings(app_id=str(github.app_id), private_key_file=key, github_api_url=github.url))

    async def prepare(repo, *setup, **options):
        installation = repo.installation.id
        ours = await app.repo(installation, Repository(id=repo.id, full_name=repo.full_name))
        remote = await ours.remote()
        base = await mirror.fetch(remote, "refs/heads/main")
        access = Access(remote=partial(app.remote_for_url, installation, ours), origin=remote.url)
        return await Workspace.prepare(
            provider,
            mirror,
            base,
            Recipe(setup=setup),
            run_context,
            rules=FILE_RULES,
            repository="app",
            access=access,
            **options,
        )

    return prepare


def modules(urls):
    return "".join(f'[submodule "{path}"]\npath = {path}\nurl = {url}\n' for path, url in urls)


def link(repo, **submodules):
    """Commit submodules to a repository, each given as a URL and a commit."""
    text = modules((path, url) for path, (url, _) in submodules.items())
    parent = repo.commit("main", {".gitmodules": text}, by=repo.owner)
    entries = [HostedEntry(path, "160000", sha) for path, (_, sha) in submodules.items()]
    tree = repo.git.write_tree(parent, entries)
    commit = repo.git.write_commit(tree, [parent], "Link", repo.identity(repo.owner))
    repo.move("refs/heads/main", commit, by=repo.owner)


def head(repo):
    return repo.clone_url, repo.branches["main"]


def upload(repo, contents):
    pointers = {path: repo.store_lfs(content) for path, content in contents.items()}
    repo.commit("main", pointers, by=repo.owner)
    return pointers


async def test_private_submodules_arrive_at_their_commits_with_all_in_them(create, hosted, github):
    app, library, inner = create("app"), create("library"), create("inner", {"a": "recorded\n"})
    link(library, inner=head(inner))
    upload(library, {"data.bin": b"large\n"})
    link(app, lib=("../library.git", library.branches["main"]))
    inner.commit("main", {"a": "later\n"}, by=inner.owner)

    workspace = await hosted(app, "git submodule update --init --recursive", "cp lib/inner/a ~")
    assert workspace.missing == ()
    async with workspace.checkout() as checkout:
        seen = await shell(checkout, "cat ~/a lib/inner/a lib/data.bin; git status --short")
        assert seen == "recorded\nrecorded\nlarge"
        assert await shell(checkout, "grep -rlE 'ghs_|extraHeader' ~ || true") == ""
        assert (await checkout.capture([])).tree == workspace.installed


async def test_what_cannot_be_had_is_named_and_set_up_again_once_it_can(create, hosted, github):
    app, closed, library = create("app"), create("closed", installed=False), create("library")
    abroad = ("git@elsewhere.invalid:a/b.git", "1" * 40)
    link(app, closed=head(closed), abroad=abroad, gone=(library.clone_url, "2" * 40))
    named = (
        "submodule abroad (no access)",
        f"submodule closed (commit {closed.branches['main'][:7]} could not be fetched)",
        "submodule gone (commit 2222222 could not be fetched)",
    )
    assert (await hosted(app)).missing == named
    github.install(closed, by=closed.owner)
    workspace = await hosted(app)
    assert (workspace.missing, workspace.from_cache) == ((named[0], named[2]), False)


@pytest.mark.runners
async def test_each_tree_gets_its_own_externals(create, hosted, mirror):
    app, library = create("app"), create("library", {"old": "old\n"})
    link(app, lib=head(library))
    upload(app, {f"{name}.bin": f"{name}\n".encode() for name in ("same", "edit", "mode", "gone")})
    workspace = await hosted(app)
    files = await mirror.files(workspace.base)
    entries = {
        "lib": Entry("160000", library.commit("main", {"old": None, "new": ""}, by=library.owner)),
        "edit.bin": Entry("100644", await mirror.store(app.store_lfs(b"edited\n").encode())),
        "mode.bin": Entry("100755", files["mode.bin"].sha),
        "gone.bin": None,
    }
    tree = await mirror.with_entries(workspace.base, entries)
    async with workspace.checkout(tree) as checkout:
        assert await shell(checkout, "ls lib; cat *.bin") == "new\nedited\nmode\nsame"
        assert (await checkout.capture(["same.bin"])).tree == tree


@pytest.mark.runners
async def test_lfs_files_are_fetched_in_batches_and_only_once(create, hosted, github):
    app = create("app")
    upload(app, {f"it's {number}.bin": b"%d\n" % number for number in range(101)})
    example = upload(app, {"example.txt": b"not in LFS"})["example.txt"]
    await hosted(app)
    async with (await hosted(app)).checkout() as checkout:
        assert set((await shell(checkout, "cat *.bin")).split()) == set(map(str, range(101)))
        assert await shell(checkout, "git status --short; cat example.txt") == example.strip()
    batches = [each for each in github.requests if f"{app.full_name}.git/info/lfs" in each.path]
    assert [each.status for each in batches] == [200, 200]


async def test_an_lfs_file_that_is_lost_corrupt_or_too_large_is_named(create, hosted, monkeypatch):
    monkeypatch.setattr("bot.workspace.externals.LFS_FILE_BYTES", 10)
    app = create("app")
    contents = {"bad.bin": b"bad", "good.bin": b"good", "huge.bin": bytes(11), "lost.bin": b"lost"}
    pointers = upload(app, contents)
    del app.lfs[hashlib.sha256(b"lost").hexdigest()]
    app.lfs[hashlib.sha256(b"bad").hexdigest()] = b"BAD"
    workspace = await hosted(app)
    assert workspace.missing == (
        "LFS files bad.bin, lost.bin (could not be fetched)",
        "LFS file huge.bin (over the size limit)",
    )
    async with workspace.checkout() as checkout:
        assert await shell(checkout, "cat bad.bin good.bin") == f"{pointers['bad.bin']}good"


@pytest.mark.runners
async def test_a_local_clone_gives_what_it_has_and_set_up_may_fetch_more(prepare, tmp_path):
    library, oid = Repo(tmp_path / "library", {"a": "a\n"}), hashlib.sha256(b"big\n").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 4\n"
    repo = Repo(tmp_path / "repo", LFS | {"a.bin": pointer})
    (folder := repo.path / ".git/lfs/objects" / oid[:2] / oid[2:4]).mkdir(parents=True)
    (folder / oid).write_bytes(b"big\n")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "had")
    with (repo.path / ".gitmodules").open("a") as file:
        file.write(modules(itertools.product(["fetched", "lacking"], [library.path])))
    commit = library.git("rev-parse", "HEAD")
    for path in ("fetched", "lacking"):
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    repo.git("commit", "--message", "Link", "--include", ".gitmodules")

    recipe = Recipe(setup=("git -c protocol.file.allow=always submodule update --init fetched",))
    for _ in ("set up", "cached"):
        workspace = await prepare(repo, recipe, access=Access(origin=str(repo.path)))
        assert workspace.missing == ("submodule lacking (not initialised in the clone)",)
    async with workspace.checkout() as checkout:
        assert await shell(checkout, "cat a.bin had/a fetched/a; ls lacking") == "big\na\na"


@pytest.mark.parametrize(
    ("url", "resolved"),
    [
        ("../lib.git", "https://host.invalid/acme/lib.git"),
        ("../../../../other.invalid/lib", "https://host.invalid/other.invalid/lib"),
        ("git@host.invalid:acme/lib.git", "https://host.invalid/acme/lib.git"),
        ("ssh://git@host.invalid:22/acme/lib", "https://host.invalid/acme/lib"),
        ("https://me:password@host.invalid/acme/lib", "https://host.invalid/acme/lib"),
    ],
)
def test_a_submodules_url_is_one_that_a_token_can_open(url, resolved):
    assert resolve(url, "https://host.invalid/acme/app.git") == resolved


async def test_a_stranger_gets_nothing_of_another_repository_even_if_it_is_here(create, hosted):
    app, library = create("app"), create("library")
    pointers = upload(library, {"data.bin": b"private\n"})
    link(app, lib=head(library))
    assert (await hosted(app)).missing == ()

    app.commit("main", pointers, by=app.owner)
    upload(app, {"own.bin": b"its own\n"})
    workspace = await hosted(app, for_stranger=True)
    assert workspace.missing == (
        "LFS file data.bin (could not be fetched)",
        "submodule lib (not fetched for a stranger's run)",
    )
    async with workspace.checkout() as checkout:
        assert await shell(checkout, "ls -A lib; cat own.bin") == "its own"
