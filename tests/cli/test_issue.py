import pytest

import standins.github
from bot.cli.issue import read_task, task_from_text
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
