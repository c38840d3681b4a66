"""Tests that the change holds exactly the model's edits, and nothing else."""

import pytest

from standins.claude import call
from tests.calc import CONFIG, FILES, FIX, GIVE_UP, PYTEST, RED, submit
from tests.repos import Repo

pytestmark = pytest.mark.anyio


async def test_every_kind_of_change_arrives_intact_and_no_stray_file_does(play):
    big = "".join(f"line {n}\n" for n in range(30_000))
    write_big = call("write", path="docs/big.txt", content=big)
    shell = r"""
        mv docs/old.txt docs/new.txt
        chmod +x run.sh
        ln -s ../calc.py docs/link
        printf '\0\1\377' > docs/picture.bin
        echo scratch > try.py
    """
    played = await play(
        [
            RED,
            write_big,  # cut off by the first limit on a reply's length
            write_big,
            FIX
            + call("edit", path="docs/crlf.txt", old="two\n", new="2\n")
            + call("edit", path="docs/latin.txt", old="thé", new="thé vert")
            + call("write", path="docs/bare.txt", content="no newline")
            + call("write", path="scratch.py", content="print()\n")
            + call("bash", command=shell)
            + call("bash", command=f"{PYTEST} --junitxml=report.xml; ls -A"),
            submit(new_files=["docs/big.txt", "docs/bare.txt", "docs/link", "docs/picture.bin"]),
            submit(),  # in spite of the hunks that no test needs
        ],
        files={
            "docs/crlf.txt": b"one\r\ntwo\r\nthree\n",
            "docs/latin.txt": b"caf\xe9\nth\xe9\n",
            "docs/old.txt": "moved\n",
            "run.sh": "true\n",
        },
    )

    assert any(".pytest_cache" in text for text in played.sent_to_model)
    changes = await played.changes()
    del changes["calc.py"], changes["tests/test_add.py"]
    assert changes == {
        "docs/crlf.txt": ("100644", b"one\r\n2\r\nthree\n"),
        "docs/latin.txt": ("100644", b"caf\xe9\nth\xe9 vert\n"),
        "docs/big.txt": ("100644", big.encode()),
        "docs/bare.txt": ("100644", b"no newline"),
        "docs/old.txt": None,
        "docs/new.txt": ("100644", b"moved\n"),
        "docs/link": ("120000", b"../calc.py"),
        "docs/picture.bin": ("100644", b"\0\1\xff"),
        "run.sh": ("100755", b"true\n"),
    }


async def test_an_edit_that_would_do_damage_is_refused_with_the_reason(play):
    def edit(old, new, path="calc.py"):
        return call("edit", path=path, old=old, new=new)

    played = await play(
        [
            edit("    return a - b", "    # ... existing code ...")
            + call("write", path="calc.py", content="import os\n\n# ... rest of the file ...\n")
            + edit("return a", "return b")
            + edit("  return a-b", "  return a+b")
            + edit("café", "кафе", path="latin.txt")
            + edit("a", "b", path="tests"),
            GIVE_UP,
        ],
        files={"latin.txt": b"caf\xe9\n"},
    )

    placeholder, whole_file, repeated, missing, encoding, folder = played.sent_to_model
    assert "`# ... existing code ...` in place of code" in placeholder
    assert "in place of code" in whole_file
    assert "at lines 2, 6" in repeated
    assert "2\t    return a - b" in missing
    assert "cp1252, which cannot hold" in encoding
    assert "directory" in folder
    assert played.outcome.work is None


@pytest.mark.slow
async def test_a_named_file_may_be_deleted_later(play):
    played = await play([RED, call("bash", command="rm tests/test_add.py"), GIVE_UP])

    assert (played.outcome.kind, played.outcome.work) == ("not_reproduced", None)


async def test_an_edit_in_a_submodule_is_refused_however_it_was_made(play, tmp_path):
    library = Repo(tmp_path / "library", {"sums.py": "old\n"})
    setup = "[git -c protocol.file.allow=always submodule update --init]"
    repo = Repo(tmp_path / "repo", FILES | {".github/reprobot.yml": CONFIG.replace("[]", setup)})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "lib")
    repo.git("commit", "--message", "Link")
    commit = library.git("rev-parse", "HEAD")
    undo = f"git -C lib reset --hard {commit[:12]} --recurse-submodules"
    played = await play(
        [
            call("edit", path="lib/sums.py", old="old", new="new")
            + call("bash", command="cat lib/sums.py; echo new | tee lib/sums.py >lib/more.py")
            + submit()
            + call("bash", command=undo)
            + submit(new_files=["lib/more.py"]),
            GIVE_UP,
        ]
    )

    by_tool, by_command, submitted, undone, named = played.sent_to_model
    for told in (by_tool, by_command, submitted, named):
        assert "cannot be part of the change" in told
    assert by_command.startswith("old\n")
    assert f"`{undo}`), and do not describe them as made" in submitted
    assert "submodule" not in undone
    assert (played.outcome.work, played.outcome.summary) == (None, "")
