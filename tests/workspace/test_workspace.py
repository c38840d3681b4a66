import asyncio
import os
import random

import pytest

from bot.domain.events import CommandRan
from bot.git import Entry, Remote
from bot.languages.dependencies import FILE_RULES
from bot.workspace import Recipe, SetupFailed
from bot.workspace import workspace as workspaces
from bot.workspace.snapshots import snapshot_name
from sandbox import OPEN, Network
from tests.repos import Repo
from tests.workspace.providers import shell

pytestmark = pytest.mark.anyio

ALL_OBJECTS = "git cat-file --batch-all-objects --batch-check='%(objectname)'"


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", {"app.py": "value = 1\n", "requirements.txt": "one\n"})


async def changed(workspace, files):
    mirror = workspace.mirror
    entries = {
        path: text and Entry("100644", await mirror.store(text.encode()))
        for path, text in files.items()
    }
    return await mirror.with_entries(workspace.base, entries)


async def test_the_clone_has_history_and_tags(prepare, repo):
    repo.git("tag", "-a", "v1.0", "-m", "One")
    culprit = repo.commit({"app.py": "value = 2\n"}, "Break it")
    repo.git("tag", os.fsdecode(b"it's-$(odd)-\xe9"))
    base = repo.commit({"README": "Hello\n"}, "Describe it")
    async with (await prepare(repo)).checkout() as checkout:
        assert await shell(checkout, "pwd") == checkout.root
        assert await shell(checkout, "git status --short; git fsck --strict") == ""
        assert await shell(checkout, "git describe") == f"v1.0-2-g{base[:7]}"
        assert await shell(checkout, "git tag | wc -l") == "2"
        assert (await shell(checkout, "git blame -l app.py")).startswith(culprit)
        await shell(checkout, "git bisect start HEAD v1.0; git bisect run grep 1 app.py")
        assert await shell(checkout, "git rev-parse bisect/bad") == culprit


async def test_long_history_is_cut_but_reaches_the_latest_tag(prepare, repo, monkeypatch):
    monkeypatch.setattr("bot.git.history.RECENT", 2)
    monkeypatch.setattr("bot.git.history.TAGS", 1)
    first = repo.git("rev-parse", "HEAD")
    repo.git("tag", "v0")
    for number in range(7):
        repo.commit({"app.py": f"value = {number}0\n"})
    repo.git("tag", "v1", "HEAD~4")
    async with (await prepare(repo)).checkout() as checkout:
        assert (await shell(checkout, "git describe --tags")).startswith("v1-4-")
        assert await shell(checkout, "git fsck; git tag; git rev-list --count HEAD") == "v1\n5"
        assert first not in await shell(checkout, ALL_OBJECTS)


async def test_a_merge_of_an_old_branch_does_not_cut_history_short(prepare, repo, monkeypatch):
    monkeypatch.setattr("bot.git.history.RECENT", 3)
    repo.git("branch", "old")
    for number in range(5):
        repo.commit({"app.py": f"value = {number}0\n"}, f"Step {number}")
    merge = repo.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-p", "old", "-m", "Merge")
    async with (await prepare(repo, rev=merge)).checkout() as checkout:
        assert "Merge\nStep 4\n" in await shell(checkout, "git log --first-parent --format=%s")
        assert await shell(checkout, "git fsck") == ""


async def test_a_shallow_source_gives_a_sound_clone(prepare, repo, tmp_path):
    repo.commit({"app.py": "value = 2\n"}, "Second")
    repo.git("clone", "--quiet", "--depth=1", repo.path.as_uri(), "../shallow")
    repo.path = tmp_path / "shallow"
    async with (await prepare(repo)).checkout() as checkout:
        assert await shell(checkout, "git fsck; git log --format=%s") == "Second"


async def test_a_snapshot_from_a_later_commit_shows_nothing_of_the_future(prepare, repo):
    base = repo.git("rev-parse", "HEAD")
    expected = repo.git("rev-list", "--objects", "--no-object-names", base).split()
    repo.commit({"app.py": "value = 'THE-ANSWER'\n", "later/new.py": "x = 'THE-ANSWER'\n"})
    repo.git("tag", "-a", "v2", "-m", "Two")
    recipe = Recipe(setup=("python3 -m compileall -q .", "git commit --allow-empty -m Later"))
    await prepare(repo, recipe)

    workspace = await prepare(repo, recipe, rev=base)
    assert workspace.from_cache
    async with workspace.checkout() as checkout:
        assert sorted((await shell(checkout, ALL_OBJECTS)).split()) == sorted(expected)
        assert await shell(checkout, "git fsck; git tag; git rev-list --all --reflog") == base
        assert await shell(checkout, "grep -rl THE-ANSWER ~ || ls") == ("app.py\nrequirements.txt")


async def test_a_snapshot_from_an_earlier_commit_is_sent_only_what_is_new(
    prepare, repo, provider, monkeypatch
):
    monkeypatch.setattr("bot.workspace.clone.UPLOAD_BYTES", 8_000)
    repo.commit({"large": random.Random(1).randbytes(100_000)})
    await prepare(repo)
    assert provider.uploaded > 100_000
    repo.git("tag", "-a", "v1", "-m", "One")
    base = repo.commit({"app.py": "value = 2\n"})

    workspace = await prepare(repo)
    provider.uploaded, provider.calls = 0, []
    async with workspace.checkout(await changed(workspace, {"new.py": "x\n"})) as checkout:
        assert provider.calls == ["read", "write", "run"]
        assert provider.uploaded < 2_000
        assert await shell(checkout, "git fsck --no-dangling; git describe") == f"v1-1-g{base[:7]}"
        assert await shell(checkout, "cat app.py; git status --short") == "value = 2\n A new.py"


@pytest.mark.parametrize("diverged", [False, True])
async def test_a_snapshot_from_a_later_commit_is_not_sent_the_history_again(
    prepare, repo, provider, monkeypatch, diverged
):
    monkeypatch.setattr("bot.git.history.RECENT", 3)
    for number in range(5):
        repo.commit({"app.py": f"value = {number}0\n"})
    base = repo.commit({"large": random.Random(1).randbytes(100_000)})
    repo.git("tag", "-a", "v1", "-m", "One")
    repo.commit({"app.py": "value = 'THE-ANSWER'\n"})
    await prepare(repo)
    if diverged:
        repo.git("checkout", "--quiet", base)
        base = repo.commit({"other.py": "x = 1\n"})

    workspace = await prepare(repo, rev=base)
    provider.uploaded = 0
    async with workspace.checkout(await changed(workspace, {"new.py": "x\n"})) as checkout:
        assert provider.uploaded < 5_000
        assert await shell(checkout, "git fsck --no-dangling; git status --short") == "A new.py"
        assert (await shell(checkout, "git describe")).startswith("v1")
        assert "THE-ANSWER" not in await shell(
            checkout, "git cat-file --batch-all-objects --batch | grep -a value"
        )


@pytest.mark.parametrize(
    ("command", "for_memory"),
    [
        ("kill -KILL $$", True),
        ("echo 'c++: fatal error: Killed signal terminated program cc1plus'; exit 1", True),
        ("echo 'Allocation failed - JavaScript heap out of memory'; exit 134", True),
        ("echo 'No matching distribution found for memory-profiler'; exit 1", False),
    ],
)
async def test_a_set_up_that_ran_out_of_memory_says_so(prepare, repo, command, for_memory):
    with pytest.raises(SetupFailed) as error:
        await prepare(repo, Recipe(setup=(command,)))
    assert isinstance(error.value, workspaces.SetupOutOfMemory) == for_memory
    assert ("ran out of memory" in str(error.value)) == for_memory


async def test_only_set_up_has_the_network(prepare, repo, provider):
    workspace = await prepare(repo, Recipe(setup=("true",), allow=("example.invalid",)))
    assert (provider.networks, provider.alive) == ([OPEN], 0)
    async with workspace.checkout():
        assert provider.networks[1:] == [Network(allow=("example.invalid",))]


async def test_two_runs_set_up_once_unless_one_asks_again(prepare, repo, journal):
    recipe = Recipe(setup=("sleep 0.2",))
    both = await asyncio.gather(prepare(repo, recipe), prepare(repo, recipe))
    assert sorted(workspace.from_cache for workspace in both) == [False, True]
    assert not (await prepare(repo, recipe, fresh=True)).from_cache
    assert [event.purpose for event in journal.view.all(CommandRan)] == ["set-up"] * 2


async def test_a_snapshot_is_named_for_all_that_set_up_depends_on(mirror, repo):
    recipe = Recipe(setup=("./ci/setup.sh",))

    async def name(recipe=recipe, repository="a", toolchain="1"):
        base = await mirror.fetch(Remote(str(repo.path)), "HEAD")
        return await snapshot_name(
            mirror, base, recipe, rules=FILE_RULES, repository=repository, toolchain=toolchain
        )

    repo.commit({"ci/setup.sh": "pip install -r deps/all.txt\n", "deps/all.txt": "-r core.txt\n"})
    names = [await name()]
    repo.commit({"app.py": "value = 2\n", "notes.txt": "Hello\n"})
    assert await name() == names[0]
    names += [await name(repository="b"), await name(toolchain="2")]
    names += [await name(Recipe(setup=("true",))), await name(Recipe(recipe.setup, env={"A": "1"}))]
    for path in ("requirements.txt", "lib/uv.lock", "deps/core.txt", "ci/setup.sh"):
        repo.commit({path: "changed\n"})
        names.append(await name())
    assert len(set(names)) == len(names)


async def test_a_failed_set_up_names_its_command_and_is_not_cached(prepare, repo, provider):
    recipe = Recipe(setup=("echo no such package\nsh -c 'exit 3'\ntrue", "echo unreached"))
    for _ in range(2):
        with pytest.raises(SetupFailed, match=r"(?s)exited with 3.*no such package$") as error:
            await prepare(repo, recipe)
    assert error.value.code == "setup_failed"
    assert (provider.networks, provider.alive) == ([OPEN, OPEN], 0)


async def test_a_switch_keeps_what_set_up_made_and_freshens_only_what_changed(prepare, repo):
    setup = ("mkdir 'out [1]'; echo built >'out [1]/lib'", "touch -t 200101010000 app.py *.txt")
    workspace = await prepare(repo, Recipe(setup=setup))
    async with workspace.checkout(await changed(workspace, {"app.py": "value = 2\n"})) as checkout:
        assert await shell(checkout, "cat out*/lib; git status --short") == "built\n M app.py"
        assert await shell(checkout, "find app.py *.txt -newer out*/lib") == "app.py"
        await shell(checkout, "git clean -fdq; cat out*/lib; touch left ~/left")
    async with workspace.checkout(await changed(workspace, {"app.py": None})) as checkout:
        assert await shell(checkout, "ls . ~ | grep -c 'left\\|app.py' || true") == "0"


async def test_bytecode_is_never_stale_and_is_kept_where_it_is_good(prepare, repo):
    repo.commit({"other.py": "value = 1\n"})
    # Unchecked bytecode stands for the kind whose source changed within the same second.
    setup = ("python3 -m compileall -q --invalidation-mode unchecked-hash .",)
    workspace = await prepare(repo, Recipe(setup=setup))
    async with workspace.checkout(await changed(workspace, {"app.py": "value = 2\n"})) as checkout:
        assert (await shell(checkout, "ls __pycache__")).startswith("other.")
        assert await shell(checkout, "python3 -c 'import app; print(app.value)'") == "2"


async def test_submodules_and_lfs_files_are_left_as_they_are(prepare, repo):
    pointer = f"version https://example.invalid/spec/v1\noid sha256:{'0' * 64}\nsize 5"
    modules = '[submodule "lib"]\npath = lib\nurl = ../nowhere\n'
    repo.commit({".gitmodules": modules, ".gitattributes": "*.bin filter=lfs\n", "a.bin": pointer})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    repo.git("commit", "--quiet", "--message", "Add a submodule")
    workspace = await prepare(repo)
    async with workspace.checkout() as checkout:
        assert await shell(checkout, "ls lib; git status --short; cat a.bin") == pointer
        await shell(checkout, "rmdir lib")
        assert (await checkout.capture([])).tree == await workspace.mirror.tree(workspace.base)


async def test_commands_get_the_recipes_environment_and_are_recorded(prepare, repo, journal):
    repo.commit({"docs/index": ""})
    env = {"PATH": "${HOME}/bin:$PATH", "WORD": "pa$word `id` $HOMELY"}
    secret = "ghp_" + "a" * 36
    async with (await prepare(repo, Recipe(env=env))).checkout() as checkout:
        command = f'echo "$WORD $EXTRA ${{PATH%%:*}} $(basename $PWD)" {secret}; exit 4'
        result = await checkout.run(command, timeout=30, by="model", cwd="docs", env={"EXTRA": "x"})
        expected = f"{env['WORD']} x {checkout.sandbox.home}/bin docs [redacted]\n"
    event = journal.view.last(CommandRan)
    assert (result.exit_code, result.output) == (event.exit_code, event.output) == (4, expected)
    assert (event.by, event.command) == ("model", command.replace(secret, "[redacted]"))


async def test_a_build_returns_the_command_that_failed(prepare, repo):
    workspace = await prepare(repo, Recipe(build=("grep 1 app.py || exit 7", "touch built")))
    async with workspace.checkout() as checkout:
        assert await checkout.build() is None
        await shell(checkout, "rm built; echo 'value = 2' >app.py")
        assert (await checkout.build()).exit_code == 7
        await shell(checkout, "test ! -e built")
