import os
import random

import pytest

from bot.errors import ReprobotError
from bot.git import BadChange, Mirror, Remote
from bot.languages.dependencies import FILE_RULES
from bot.redaction import Redactor
from bot.store import Database, Journal, RunContext
from bot.workspace import Recipe, Workspace
from tests.repos import Repo
from tests.workspace.providers import WatchedProvider, shell

pytestmark = pytest.mark.anyio

LINES = "".join(f"line {number}\n" for number in range(1, 21))
LATIN = os.fsdecode(b"caf\xe9.txt")
FILE, PROGRAM, LINK = "100644", "100755", "120000"


@pytest.fixture(scope="module")
async def workspace(tmp_path_factory):
    """Prepare a repository with no .gitignore, whose set-up and build both write into it."""
    folder = tmp_path_factory.mktemp("capture")
    files = {
        "app.py": LINES,
        "stamped.txt": LINES.upper(),
        "lock.txt": "pinned\n",
        "dos.txt": b"one\r\ntwo\r\n",
        "stored.bat": b"one\r\ntwo\r\n",
        "converted.bat": b"one\ntwo\n",
        LATIN: b"caf\xe9\nth\xe9\n",
        "pkg/__init__.py": "",
        "tests/test_old.py": "old = 1\n",
        "former.txt": "a file that moved\n",
    }
    repo = Repo(folder / "repo", files)
    repo.git("mv", "former.txt", "moved.txt")
    repo.commit({"app.py": LINES + "added later\n"})
    (repo.path / ".gitattributes").write_text("*.bat text eol=crlf\n")
    repo.git("add", ".gitattributes")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    repo.git("update-ref", "HEAD", repo.git("commit-tree", repo.git("write-tree"), "-p@", "-mLast"))
    recipe = Recipe(
        setup=("echo repinned >lock.txt; echo 1 >tests/version.py",),
        build=("sed -i.bak 1s/.*/$RANDOM$RANDOM/ stamped.txt; echo 1 >tests/built.txt",),
    )
    mirror, database = await Mirror.open(folder / "mirror"), Database(f"sqlite:///{folder}/db")
    base = await mirror.fetch(Remote(str(repo.path)), "HEAD")
    provider, run_context = (
        WatchedProvider(folder / "boxes"),
        RunContext(database, Journal(database, "run"), Redactor()),
    )
    yield await Workspace.prepare(
        provider, mirror, base, recipe, run_context, rules=FILE_RULES, repository="sample"
    )
    database.close()


@pytest.fixture
async def checkout(workspace):
    async with workspace.checkout() as checkout:
        yield checkout


@pytest.fixture
def change(workspace, checkout):
    """Run a command, and return each changed path's mode and bytes, and what was left behind."""

    async def change(command, *named, **options):
        await shell(checkout, command)
        capture = await checkout.capture(named, **options)
        changes = await workspace.mirror.changes(workspace.base, capture.tree)
        blobs = await workspace.mirror.blobs(each.new.sha for each in changes if each.new)
        files = {each.path: each.new and (each.new.mode, blobs[each.new.sha]) for each in changes}
        return files, set(capture.untracked)

    return change


async def test_a_one_line_edit_keeps_every_other_byte(change):
    files, _ = await change("LC_ALL=C sed -i.bak 's/two/2/; s/th/TH/' dos.txt caf*.txt *.bat")
    assert files == {
        "dos.txt": (FILE, b"one\r\n2\r\n"),
        LATIN: (FILE, b"caf\xe9\nTH\xe9\n"),
        "stored.bat": (FILE, b"one\r\n2\r\n"),
        "converted.bat": (FILE, b"one\n2\n"),
    }


async def test_a_file_that_was_only_touched_is_no_change(change):
    assert await change("grep -q $'\\r' converted.bat; touch -t 200101010000 *.*") == ({}, set())


async def test_every_kind_of_file_arrives_intact(change, checkout):
    large = random.Random(1).randbytes(300_000)
    await checkout.sandbox.write("repo/large.bin", large)
    odd = os.fsdecode(b"-it's $(odd) *\n\xff")
    command = r"""
        chmod +x lock.txt; ln -s /nowhere link; printf 'no newline' >dos.txt
        rm tests/test_old.py; printf x >$'./-it\'s $(odd) *\n\xff'
        rm -r pkg; echo file >pkg; rm moved.txt; mkdir moved.txt; echo inner >moved.txt/inner
    """
    named = "link", f"{checkout.root}/large.bin", odd, "./pkg", "moved.txt/", "tests/test_old.py"
    assert await change(command, *named) == (
        {
            "lock.txt": (PROGRAM, b"pinned\n"),
            "link": (LINK, b"/nowhere"),
            "dos.txt": (FILE, b"no newline"),
            "large.bin": (FILE, large),
            odd: (FILE, b"x"),
            "tests/test_old.py": None,
            "pkg/__init__.py": None,
            "pkg": (FILE, b"file\n"),
            "moved.txt": None,
            "moved.txt/inner": (FILE, b"inner\n"),
        },
        set(),
    )


async def test_a_rename_arrives_though_its_new_name_was_not_declared(change):
    command = "mv app.py main.py; echo more >>main.py; mv pkg core; echo note >scratch.txt"
    assert await change(command) == (
        {
            "app.py": None,
            "main.py": (FILE, f"{LINES}added later\nmore\n".encode()),
            "pkg/__init__.py": None,
            "core/__init__.py": (FILE, b""),
        },
        {"scratch.txt"},
    )


async def test_an_empty_scratch_file_is_not_taken_for_a_rename(change):
    assert await change("rm pkg/__init__.py; touch out") == ({"pkg/__init__.py": None}, {"out"})


async def test_a_named_folder_brings_no_caches(change, checkout):
    await checkout.build()
    command = """
        echo 'new = 1' >tests/test_new.py; echo try >scratch.py; python3 -m compileall -q tests
        mkdir -p tests/.pytest_cache/v; touch tests/.pytest_cache/v/x tests/.coverage
        git init -q tests/nested
    """
    files, left = await change(command, "tests")
    assert files == {"tests/test_new.py": (FILE, b"new = 1\n")}
    assert left == {"scratch.py", "tests/nested/"}


async def test_an_ignored_file_arrives_only_by_its_own_name(change):
    command = "echo '*.log' >.gitignore; echo a >tests/a.log; echo b >tests/b.log"
    files, left = await change(command, "tests", "tests/a.log")
    assert (files.keys(), left) == ({"tests/a.log"}, {".gitignore"})


@pytest.mark.parametrize(
    "meddling",
    [
        "git add -A; git commit -qm Mine; git switch -qc other; git gc -q --prune=now",
        "git stash -q; git checkout stash lock.txt; git rm -q --cached app.py",
        "touch .git/index.lock",
        "git update-index --assume-unchanged lock.txt; echo '*' >.git/info/exclude",
        "git config --global core.autocrlf true; echo '[broken' >.git/config",
        "git reset -q HEAD~2",
        "rm -rf .git",
    ],
)
async def test_what_is_done_to_the_clones_git_folder_does_not_matter(change, meddling):
    command = f"printf 'edited\\r\\n' >lock.txt; echo new >new.py; echo x >scratch.py; {meddling}"
    assert await change(command, "new.py") == (
        {"lock.txt": (FILE, b"edited\r\n"), "new.py": (FILE, b"new\n")},
        {"scratch.py"},
    )


async def test_an_unfinished_bisect_undoes_nothing(change):
    start = "git bisect start; git bisect bad; git checkout -qf HEAD~2; test -e former.txt"
    assert await change(start) == ({}, set())
    files, _ = await change("sed -i.bak '2s/.*/fixed/' app.py")
    assert files == {
        "app.py": (FILE, f"{LINES}added later\n".replace("line 2\n", "fixed\n").encode())
    }


async def test_what_set_up_and_the_build_write_is_not_part_of_the_change(change, checkout):
    for _ in range(2):
        await checkout.build()
        assert await change("! grep -x 'LINE 1' stamped.txt") == ({}, set())
    expected = {"stamped.txt": (FILE, f"{LINES.upper()}by hand\n".encode())}
    assert await change("echo 'by hand' >>stamped.txt") == (expected, set())
    await checkout.build()
    assert await change("true") == (expected, set())


async def test_a_name_that_cannot_be_committed_is_refused_with_the_reason(change, checkout):
    await shell(checkout, "echo x >~/outside; ln -s ~ door; echo x >lib/inner; mkfifo pipe")
    for name, message in {
        "absent.py": "`absent.py` does not exist",
        "../outside": "not a path inside the repository",
        f"{checkout.sandbox.home}/outside": "not a path inside the repository",
        "nul\0": "not a path inside the repository",
        "\ud83d": "not a path inside the repository",
        ".git/config": "git's own folder",
        ".": "not the whole repository",
        "door/outside": "door/outside.* symbolic link",
        "lib/inner": "lib/inner",
        "pipe": "pipe: unsupported file type",
    }.items():
        with pytest.raises(ReprobotError, match=message):
            await checkout.capture([name])
    files, _ = await change("echo new >new.py", if_present=["absent.py", "../outside", "new.py"])
    assert files.keys() == {"new.py"}


async def test_a_change_that_is_too_large_is_refused_until_it_shrinks(change, monkeypatch):
    monkeypatch.setattr("bot.git.entries.CHANGE_BYTES", 10_000)
    await change("head -c 6000 /dev/zero >one", "one")
    with pytest.raises(BadChange, match="larger than the limit"):
        await change("head -c 7000 /dev/zero >two", "one", "two")
    assert (await change("true", "two"))[0].keys() == {"two"}


async def test_a_second_check_takes_one_call_and_misses_no_quick_edit(workspace, checkout):
    for text in (b"second\n", b"third.\n"):
        await checkout.sandbox.write("repo/lock.txt", text)
        capture = await checkout.capture([])
        assert await workspace.mirror.read(capture.tree, "lock.txt") == text
    workspace.provider.calls.clear()
    assert await checkout.capture([]) == capture
    assert workspace.provider.calls == ["run"]


async def test_work_that_was_checked_out_stays_in_the_change(workspace, change, checkout):
    await change("echo new >new.py; rm dos.txt")
    tree = (await checkout.capture(["new.py"])).tree
    async with workspace.checkout(tree) as resumed:
        assert (await resumed.capture([])).tree == tree
        await shell(resumed, "rm new.py; git checkout -q HEAD dos.txt")
        capture = await resumed.capture([])
    assert capture.tree == await workspace.mirror.tree(workspace.base)
