from pathlib import Path

import pytest

import standins.github
from bot.cli.issue import parse_issue_url, read_task, task_from_text
from bot.errors import UsageError
from bot.settings import Settings

pytestmark = pytest.mark.anyio

TEXT = (
    "# Café is misspelt\n\nSee \x1b[31mList<String>\x1b[0m:\n\n"
    "    indented <!-- kept -->\n\n<!-- dropped -->\n"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    (tmp_path / "issue.md").write_bytes(TEXT.replace("\n", line_end).encode(encoding))

    task = await read_task(str(tmp_path / "issue.md"), Settings())

    assert task.title == "Café is misspelt"
    assert task.body.text == "See List<String>:\n\n    indented <!-- kept -->"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0 and more", "not text"),
        (b"Sum is wrong\n\nIt prints a\0b, and then it stops.", "line 3 has a NUL"),
        (b"{\\rtf1\\ansi Sum is wrong}", "rich text"),
        (b"x" * 400_001, "400,001 characters"),
        (b"x" * 2**20, "1 MB"),
    ],
    ids=["empty", "binary", "NUL", "RTF", "long", "huge"],
)
async def test_a_file_that_is_no_issue_is_refused(tmp_path, content, cause):
    (tmp_path / "issue.md").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        await read_task(str(tmp_path / "issue.md"), Settings())


async def test_a_public_issue_is_read_by_its_address(tmp_path):
    with standins.github.serve(tmp_path, permissions={}, events=[]) as github:
        settings = Settings(github_api_url=github.url)
        repo = github.create_repo("acme/open", {"a": "a"})
        repo.open_issue("reporter", "Broken", None).comment("stranger", "For me too.")

        task = await read_task(f"{github.url}/acme/open/issues/1#issuecomment-1", settings)

        assert (task.title, task.comments[0].text) == ("Broken", "For me too.")
        for _ in range(7):
            repo.issues[0].comment("stranger", "log line\n" * 7_000)
        with pytest.raises(UsageError, match="the limit is 400,000"):
            await read_task(f"{github.url}/acme/open/issues/1", settings)
        with pytest.raises(UsageError, match="pipe it in"):
            await read_task(f"{github.url}/acme/open/issues/2", settings)
        with pytest.raises(UsageError, match="REPROBOT_GITHUB_API_URL"):
            await read_task("http://127.0.0.1:1/acme/open/issues/1", settings)


@pytest.mark.parametrize(
    "text",
    [
        "title:\tSum is wrong\nstate:\tOPEN\nauthor:\ta\nlabels:\t\nnumber:\t1\n--\nIt gives 4.\n",
        "---\ntitle: 'Sum is wrong'\n---\n\nIt gives 4.\n",
        "---\ntitle: ''\n---\n# Sum is wrong\nIt gives 4.\n",
        "---\ntitle: Sum is wrong\n---\n# Sum is wrong\nIt gives 4.\n",
        '{"body": "It gives 4.<!-- hidden -->", "title": "Sum is wrong"}',
        "Sum is wrong\n============\n\nIt gives 4.\n",
        "Title: Sum is wrong\n\nIt gives 4.\n",
    ],
)
def test_the_title_is_found_in_the_forms_that_tools_write(text):
    task = task_from_text(text, "-")
    assert (task.title, task.body.text) == ("Sum is wrong", "It gives 4.")


def test_the_rest_of_the_front_matter_is_kept():
    task = task_from_text("---\ntitle: Sum: wrong\nversion: 2.1\n---\nIt gives 4.", "-")
    assert (task.title, task.body.text) == ("Sum: wrong", "It gives 4.\n\nversion: 2.1")


@pytest.mark.parametrize(
    "data", ["Größe".encode() + b" caf\xe9\n", "Сумма неверна".encode("cp1251")]
)
async def test_a_guessed_encoding_is_named(tmp_path, caplog, data):
    (tmp_path / "issue.md").write_bytes(data)
    await read_task(str(tmp_path / "issue.md"), Settings())
    assert "issue.md is not UTF-8, and was read as cp" in caplog.text


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("title:\tSum\nstate:\tOPEN\nnumber:\t31\n--\nIt gives 4.\n", 31),
        ('{"title": "Sum", "body": "It gives 4.", "number": 31}', 31),
        ("title:\tSum\nstate:\tOPEN\n--\nnumber:\t31\n", None),
        ("Sum\n\nnumber:\t31\n", None),
    ],
)
def test_the_number_is_taken_from_the_output_of_gh(text, number):
    assert task_from_text(text, "-").number == number


async def test_a_public_issue_brings_its_files_and_names_those_that_are_gone(tmp_path, caplog):
    with standins.github.serve(tmp_path, permissions={}, events=[]) as github:
        repo = github.create_repo("acme/open", {"a": "a"})
        gone = repo.attach_file("gone.log", b"a")
        repo.files.clear()
        issue = repo.open_issue("reporter", "Broken", gone)
        issue.comment("stranger", repo.attach_file("sheet.csv", b"1,2"))

        task = await read_task(f"{repo.html_url}/issues/1", Settings(github_api_url=github.url))

    assert (task.number, task.comments[0].attachments[0].data) == (1, b"1,2")
    assert "the file gone.log: it is gone" in caplog.text


async def test_local_files_are_attached_and_a_linked_one_that_is_not_is_named(tmp_path):
    uploads = "https://github.com/user-attachments/files"
    (tmp_path / "issue.md").write_text(f"Broken\n\n{uploads}/1/a.log {uploads}/2/b.log")
    (tmp_path / "a.log").write_bytes(b"\xff\r\n")

    task = await read_task(str(tmp_path / "issue.md"), Settings(), [tmp_path / "a.log"] * 2)

    assert [(file.name, file.data) for file in task.body.attachments] == [("a.log", b"\xff\r\n")]
    [missing] = task.body.left_out
    assert missing.startswith("the file b.log: ")
    assert missing.endswith("Use --attach")


@pytest.mark.parametrize(
    ("name", "cause"), [("none", "No such file"), ("", "Is a directory"), ("huge", "over 5 MB")]
)
async def test_a_file_that_cannot_be_attached_is_refused(tmp_path, name, cause):
    (tmp_path / "huge").write_bytes(b"a" * 5_000_001)
    with pytest.raises(UsageError, match=f"cannot be attached: .*{cause}"):
        await read_task("-", Settings(), [tmp_path / name])


async def test_a_file_whose_name_begins_with_a_tilde_is_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~draft.md").write_text("Sum is wrong")

    task = await read_task("~draft.md", Settings(), [Path("~draft.md")])

    assert (task.title, task.body.attachments[0].data) == ("Sum is wrong", b"Sum is wrong")


def test_coloured_json_from_gh_gives_its_title_and_number():
    task = task_from_text('{\x1b[1;34m"title"\x1b[m: "Sum", "body": "Wrong", "number": 7}', "-")
    assert (task.title, task.number) == ("Sum", 7)


def test_an_address_is_read_in_any_case_and_a_malformed_one_is_refused():
    assert parse_issue_url("https://WWW.GitHub.com/acme/w/issues/3", Settings()) == ("acme/w", 3)
    with pytest.raises(UsageError, match="not an issue's address"):
        parse_issue_url("https://[github.com]/acme/w/issues/3", Settings())
