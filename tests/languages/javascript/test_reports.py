"""Tests of the adapters without Node.js, replaying reports recorded from the real runners."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from bot.config import Suite
from bot.languages.base.results import EVERYTHING, NoResult, Selection, TimeLimits
from bot.languages.javascript import bun
from bot.languages.javascript.report import read_report
from bot.languages.runners import runners_for
from bot.proof.red import decide_red
from bot.redaction import Redactor
from bot.workspace import Recipe
from tests.languages.javascript.projects import DIALECTS

RECORDED = Path(__file__).parent / "recorded"
WITH_OWN_REPORTER = [name for name in DIALECTS if name != "borp"]
ROOT = "/home/user/repo"
ENDED = b'{"event": "ended"}\n'


def recorded(name):
    if (xml := RECORDED / f"{name}.xml").exists():
        return bun.as_report(xml.read_bytes(), (RECORDED / f"{name}.txt").read_text(), "")
    return (RECORDED / f"{name}.jsonl").read_bytes()


def read(data, redact=None):
    return read_report(data, ROOT, redact or Redactor(), seconds=10)


def line(**fields):
    test = {"event": "finished", "id": "a.js::a", "case": "a.js::a", "file": "a.js"}
    return json.dumps(test | fields).encode() + b"\n"


def adapter(runner, command, path="."):
    suite = Suite(runner=runner, command=command, path=path)
    return runners_for(Recipe(suites=(suite,)), Redactor())[0]


@pytest.mark.parametrize("dialect", WITH_OWN_REPORTER)
def test_awkward_names_and_files_that_cannot_load_are_kept_apart(dialect):
    results = read(recorded(dialect))
    assert {test.id: test.status for test in results.tests.values()} == DIALECTS[dialect].statuses
    assert {error.file: error.cause for error in results.load_errors} == DIALECTS[dialect].causes
    assert results.status("test/early.test.js::new") == "unloaded"


@pytest.mark.parametrize("dialect", WITH_OWN_REPORTER)
def test_a_plain_error_is_reported_without_colours_or_foreign_frames(dialect):
    message = read(recorded(dialect)).tests['test/awkward.test.js::a "b" > twice[2]'].message
    assert re.match(DIALECTS[dialect].plain, message)
    assert "test/awkward.test.js:" in message
    assert "node_modules" not in message
    assert ROOT not in message


def test_a_test_that_hangs_under_mocha_has_failed():
    results = read(recorded("mocha-hang"))
    assert results.died_in == "test/spin.test.js::spins"
    assert results.having("failed")[0].message == "The test was stopped after 10 seconds."


def test_a_test_that_hangs_under_jest_is_named():
    with pytest.raises(NoResult, match=r"a test hangs in .*test/spin\.test\.js::spins") as caught:
        read(recorded("jest-hang"))
    assert not caught.value.timed_out


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "stopped before the end"),
        (line(status="passed"), "stopped before the end"),
        (line(status="passed") + ENDED[:-4], "line 2 of the report is cut short"),
        (line(status="excellent") + ENDED, "line 1 .* malformed"),
        (line(message="x" * 30_000) + ENDED, "line 1 .* malformed"),
        (b"[" * 100_000, "line 1 .* malformed"),
        (b"\xff\xfe\x00", "line 1 .* malformed"),
    ],
    ids=["empty", "unfinished", "cut", "status", "long", "deep", "binary"],
)
def test_a_report_that_cannot_be_believed_gives_no_result(data, cause):
    with pytest.raises(NoResult, match=cause):
        read(data)


def test_a_later_pass_does_not_undo_a_failure():
    assert read(line(status="failed") + line(status="passed") + ENDED).status("a.js::a") == "failed"


@pytest.mark.parametrize(
    ("runner", "command", "expected"),
    [
        ("vitest", "vitest run", "vitest run 'test/[id].test.js'"),
        ("jest", "npm test", r"npm test -- 'test/[\[]id[\]].test.js'"),
        ("node", "node --test", "node --test"),
    ],
)
def test_a_person_is_given_a_command_for_the_package(runner, command, expected):
    suite = adapter(runner, command, "packages/b")
    assert suite.command(["packages/b/test/[id].test.js::a"]) == f"(cd packages/b && {expected})"
    assert suite.command(["packages/bb/a.test.js::a"]) == ""


@pytest.mark.parametrize(
    ("runner", "command", "path", "expected"),
    [
        ("vitest", "vitest run", "test/index.ts", "vitest run test/index.ts"),
        ("vitest", "vitest run --dir src", "src/a.ts", "vitest run --dir src src/a.ts"),
        ("vitest", "vitest run src/ test", "src/a.ts", "vitest run src/a.ts"),
        ("jest", "jest", "checks/a.js", "jest checks/a.js"),
        ("node", "node --test 'tests/**/*.js'", "tests/a.js", "node --test tests/a.js"),
        ("node", "node --test unit/*.js", "test/a.js", "node --test unit/*.js"),
        ("node", "node --test", "lib/shared.js", "node --test"),
        ("ava", "ava --serial './test/*.js'", "test/a.js", "ava --serial test/a.js"),
        ("ava", "ava --match 'a*'", "test/a.js", "ava --match 'a*' test/a.js"),
        ("bun", "bun test src", "src/a.test.ts", "bun test ./src/a.test.ts"),
        ("uvu", "uvu test", "test/a.js", "uvu test"),
        ("vitest", "vitest run", "test", "vitest run"),
    ],
)
def test_a_file_of_any_name_replaces_the_commands_own_choice(runner, command, path, expected):
    assert adapter(runner, command).command([f"{path}::a"]) == expected


@pytest.mark.anyio
async def test_results_come_from_the_report(bench):
    replay = 'cp recorded.jsonl "$(dirname "${1#--reporter=}")/report.jsonl"; exit 1'
    project = await bench({"replay.sh": replay, "recorded.jsonl": recorded("vitest")})

    async def run(command, selection=EVERYTHING, seconds=60):
        runner = adapter("vitest", command)
        return await runner.run(checkout, selection, TimeLimits(suite=seconds), "tests")

    async with project.workspace.checkout(await project.tree({})) as checkout:
        chosen = await run("sh replay.sh", Selection(frozenset({"test/calc.test.js"})))
        assert [test.id for test in chosen.having("passed")] == ["test/calc.test.js::adds"]
        assert (len(chosen.tests), chosen.load_errors) == (1, ())
        with pytest.raises(NoResult, match="exited with 0 and wrote no report"):
            await run("true")
        with pytest.raises(NoResult, match="took more than") as caught:
            await run("sleep 60; true", seconds=0.2)
        assert caught.value.timed_out


def errors(data, exit_code=1):
    results = read_report(data, ROOT, Redactor(), seconds=10, folder="app", exit_code=exit_code)
    return [error.id for error in results.load_errors]


def test_a_failure_outside_any_test_is_an_error_even_beside_a_test_that_fails():
    hook = line(event="hook", id="a.js::sums", message="2 == 1")
    unhandled = line(event="unhandled", message="Error: port 4312\n    at a.js:1")
    assert errors(line(status="failed") + hook + unhandled + ENDED) == [
        "a.js::sums::(outside its tests)",
        "app::(unhandled Error: port N)",
    ]


def test_an_exit_code_is_an_error_only_if_nothing_else_explains_it():
    passed = line(status="passed") + ENDED
    assert errors(passed, 139) == ["app::(exit code 139)"]
    assert errors(passed, 0) == []
    assert errors(line(status="failed") + ENDED) == []
    assert errors(ENDED) == []
    assert errors(passed + line(event="stalled", running=[]), 137) == []


def test_a_hook_that_the_bug_breaks_too_does_not_invalidate_a_reproducer():
    hook = line(event="hook", id="a.js::sums", message="2 == 1")
    split = SimpleNamespace(tests=("a.js",), modules=("a.js",))
    red = decide_red(split, [], read(ENDED), read(line(status="failed") + hook + ENDED))
    assert ([each.id for each in red.reproducers], red.reasons) == (["a.js::a"], ())
