import json

from standins.claude import call, last_results, say
from tests import calc
from tests.command import ForkedService
from tests.repos import Repo
from tests.world import open_world


def statuses(out):
    checks = json.loads(out)["checks"]
    assert all(set(check) == {"name", "status", "detail", "remedy"} for check in checks)
    return {check["name"]: check["status"] for check in checks}


def test_a_whole_installation_passes(reprobot, tmp_path):
    with open_world(tmp_path, ForkedService) as world:
        world.repo().open_issue("someone", "It breaks", "")
        world.settle()
        world.then(call("read", path="129.txt"), lambda request: say(last_results(request)[0]))
        (tmp_path / "app.pem").chmod(0o600)
        settings = world.settings | {"REPROBOT_PUBLIC_URL": world.service.url}

        code, out, _ = reprobot("doctor", "--json", **settings)

    found = statuses(out)
    assert {name: status for name, status in found.items() if status != "passed"} == {
        "machine.repositories": "skipped",
        "machine.prices": "skipped",
        "sandbox.start": "warning",
        "sandbox.network": "skipped",
    }
    assert {"github.git", "service.ping", "model.replay", "database.workers"} <= set(found)
    assert code == 0


def test_what_is_not_set_is_skipped_and_what_is_asked_for_but_not_set_fails(reprobot):
    code, out, _ = reprobot("doctor", "--sandbox", "e2b")

    rows = {line.split()[1]: line.split()[0] for line in out.splitlines() if line[:1].isalpha()}
    assert [rows[name] for name in ("github.settings", "model.settings")] == ["skipped"] * 2
    assert [name for name in rows if rows[name] == "failed"] == ["sandbox.start"]
    assert "E2B_API_KEY" in out
    assert code == 1


def test_a_repository_is_tried_with_its_uncommitted_config(reprobot, tmp_path):
    more = "import pytest\ndef test_red(): assert 0\ndef test_skip(): pytest.skip()\n"
    files = calc.FILES | {".github/reprobot.yml": "mistake:", "tests/test_more.py": more}
    repo = Repo(tmp_path / "repo", files)
    (repo.path / ".github/reprobot.yml").write_text(f"{calc.PYTEST_CONFIG}checks: mypy")

    code, out, _ = reprobot("doctor", "--repo", "repo/tests", "--sandbox", "unconfined", "--json")

    result, found = json.loads(out), statuses(out)
    assert {name.partition(".")[0] for name in found} == {"machine", "sandbox", "repository"}
    assert (found["repository.config"], found["repository.tests"]) == ("warning", "warning")
    assert [result["tests"][key] for key in ("passed", "failed", "skipped")] == [1, 1, 1]
    assert "test_red" in out
    assert "checked with mypy" in out
    assert "runner: pytest" in result["recipe"]
    assert code == 0
    assert repo.git("status", "--short") == "M .github/reprobot.yml"


def test_a_path_that_is_no_repository_is_bad_usage(reprobot):
    code, out, errors = reprobot("doctor", "--repo", "nowhere", "--json")

    assert (code, out, "not a git repository" in errors) == (2, "", True)
