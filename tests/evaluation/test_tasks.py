import json

import pytest

from bot.errors import UsageError
from bot.evaluation.tasks import find_origin, read_tasks
from bot.settings import Settings

ROW = {"instance_id": "a", "repo": "o/n", "base_commit": "AB" * 20, "problem_statement": "é\u2028!"}
LINE = json.dumps(ROW, ensure_ascii=False)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "tasks.jsonl").write_text(text, encoding)
        return read_tasks(tmp_path / "tasks.jsonl")

    return read


@pytest.mark.parametrize("ids", [["t::a", "t::b"], '["t::a", "t::b"]'])
def test_ids_are_a_list_or_a_string_of_json(read, ids):
    (task,) = read(json.dumps(ROW | {"FAIL_TO_PASS": ids, "PASS_TO_PASS": None, "test_patch": "x"}))

    assert (task.answers.fail_to_pass, task.answers.pass_to_pass) == (("t::a", "t::b"), ())
    assert task.answers.test_patch == "x\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(f"\n{LINE}\r\n\r\n", "utf-8-sig"), (LINE, "utf-16"), (json.dumps([ROW], indent=2), "utf-8")],
)
def test_a_file_is_read_however_it_was_saved(read, text, encoding):
    (task,) = read(text, encoding)

    assert task.problem.model_dump() == ROW | {"base_commit": "ab" * 20}
    assert not task.answers.has_tests


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("\n", "has no tasks"),
        (f"{LINE}\n\n{LINE}", "line 3: an earlier task is also named a"),
        (f"{LINE}\n{LINE[:30]}", "line 2, column 30 is not JSON"),
        ("7", "line 1: a task should be a JSON object"),
        ('{"instance_id": "a"}', "line 1: `repo`: Field required"),
        (json.dumps(ROW | {"base_commit": "main"}), "`base_commit`: it should be a commit's id"),
        (json.dumps([ROW | {"FAIL_TO_PASS": "t::a"}]), "item 1: `FAIL_TO_PASS`: it should be a"),
    ],
)
def test_a_mistake_is_named_with_its_place(read, text, complaint):
    with pytest.raises(UsageError, match=complaint):
        read(text)


def origin(repo, folder, clones=None, api="https://api.github.com"):
    site = Settings(github_api_url=api).github_url
    return find_origin(repo, beside=folder, clones=clones, github_url=site).remote.url


def test_a_name_is_on_the_operators_github(tmp_path):
    assert origin("o/n", tmp_path) == "https://github.com/o/n.git"
    assert origin("o/n", tmp_path, api="https://g.example/api/v3") == "https://g.example/o/n.git"
    assert (
        origin("o/n", tmp_path, api="https://api.g.example/api/v3")
        == "https://api.g.example/o/n.git"
    )


def test_a_path_starts_beside_the_tasks(tmp_path):
    (tmp_path / "o/n/.git").mkdir(parents=True)

    assert origin("o/n", tmp_path) == str(tmp_path / "o/n")
    with pytest.raises(UsageError, match="neither owner/name on GitHub nor the path of a clone"):
        origin("./o/missing", tmp_path)


@pytest.mark.parametrize("layout", ["o__n/.git", "o/n/.git", "n/.git", "n.git/objects"])
def test_with_clones_github_is_never_asked(tmp_path, layout):
    clones = tmp_path / "clones"
    (clones / layout).mkdir(parents=True)

    assert origin("o/n", tmp_path, clones) == str((clones / layout).parent)
    with pytest.raises(UsageError, match="has no clone of o/other"):
        origin("o/other", tmp_path, clones)
