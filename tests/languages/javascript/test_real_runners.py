"""Tests of each adapter with its real runner, installed by the detected recipe in a sandbox."""

import re

import pytest

from bot.languages.base.results import NoResult, Selection
from tests.languages.javascript.projects import (
    DIALECTS,
    awkward_files,
    detected,
    results_of,
)
from tests.proof.samples import ids

pytestmark = [pytest.mark.anyio, pytest.mark.runners]


@pytest.fixture(scope="module", params=DIALECTS)
def dialect(request):
    return DIALECTS[request.param]


@pytest.fixture(scope="module")
async def project(dialect, tmp_path_factory):
    async with detected(tmp_path_factory.mktemp("js"), dialect.project()) as bench:
        yield bench


@pytest.fixture(scope="module")
async def awkward(project, dialect):
    return await results_of(project, awkward_files(dialect))


async def test_a_fix_is_proved_though_the_test_script_fails_its_lint(project, dialect):
    test = dialect.tests("it('adds (-1)', () => assert.equal(add(-1, 2), 1));")
    proof = await project.prove({"calc.js": dialect.source("a + b"), "test/minus.test.js": test})
    assert (proof.verdict, proof.reasons) == ("proved", ())
    assert ids(proof) == ["test/minus.test.js::adds (-1)"]
    assert proof.still_passing == 1


async def test_repeated_and_awkward_names_are_kept_apart(awkward, dialect):
    assert {test.id: test.status for test in awkward.tests.values()} == dialect.statuses


async def test_a_plain_error_is_a_failure_and_loses_its_colours(awkward, dialect):
    message = awkward.tests['test/awkward.test.js::a "b" > twice[2]'].message
    assert re.match(dialect.plain, message)


async def test_a_file_that_cannot_load_has_its_cause_and_hides_no_other(awkward, dialect):
    assert {error.file: error.cause for error in awkward.load_errors} == dialect.causes
    assert awkward.status("test/early.test.js::new") == "unloaded"


async def test_a_choice_of_tests_may_name_a_file_that_is_not_there(project, dialect):
    chosen = {"test/[id] (1).test.js::one", "test/absent.test.js"}
    change = {"test/[id] (1).test.js": dialect.tests("it('one', () => {}); it('two', () => {});")}
    results = await results_of(project, change, Selection(frozenset(chosen)))
    assert (list(results.tests), results.load_errors) == (["test/[id] (1).test.js::one"], ())


async def test_a_choice_of_tests_runs_no_other_file(project, dialect):
    slow = dialect.tests("it('spins', () => { for (;;); });")
    chosen = Selection(frozenset({"test/calc.test.js::adds"}))
    results = await results_of(project, {"test/a.test.js": slow}, chosen, seconds=6)
    assert [test.id for test in results.tests.values()] == ["test/calc.test.js::adds"]
    assert results.status("test/calc.test.js::adds") == "passed"


async def test_a_test_does_not_see_the_arguments_that_are_added(project, dialect):
    body = "it('argv', () => assert.doesNotMatch(`${process.argv.slice(2)}`, /reprobot|requ/));"
    chosen = Selection(frozenset({"test/argv.test.js"}))
    results = await results_of(project, {"test/argv.test.js": dialect.tests(body)}, chosen)
    assert results.status("test/argv.test.js::argv") == "passed"


async def test_a_test_that_spins_is_stopped_and_named(project, dialect):
    change = {
        "test/spin.test.js": dialect.tests(
            "it('spins', () => { for (;;); }); it('next', () => {});"
        )
    }
    if dialect.spinning in ("failed", "unloaded"):  # by the runner's own time limit
        results = await results_of(project, change)
        assert results.status("test/spin.test.js::spins") == dialect.spinning
        return
    if dialect.spinning != "resumed":
        # Most runners report nothing from a file in a busy loop, not even a test's start.
        name = "test/spin.test.js" + "::spins" * (dialect.spinning == "named")
        if dialect.spinning == "printed":
            name = rf"the last file that Bun printed[\s\S]*\n{name}:\n.*Killed"
        with pytest.raises(NoResult, match=f"a test hangs in .*{name}") as caught:
            await results_of(project, change, seconds=10)
        assert not caught.value.timed_out
        return
    results = await results_of(project, change, seconds=10)
    assert results.died_in == "test/spin.test.js::spins"
    assert results.status(results.died_in) == "failed"
    rest = await results_of(project, change, Selection(done=frozenset(results.tests)))
    assert list(rest.tests) == ["test/spin.test.js::next"]


async def test_a_test_that_waits_for_ever_is_named(project, dialect):
    body = "describe('a', () => { it('waits', () => new Promise(() => setInterval(Date, 99))); });"
    change, name = {"test/wait.test.js": dialect.tests(body)}, "test/wait.test.js::a > waits"
    if "node:test" not in dialect.imports:
        seconds = 10 if dialect.spinning == "resumed" else 60
        assert (await results_of(project, change, seconds=seconds)).status(name) == "failed"
    else:  # node:test has no time limit of its own
        with pytest.raises(NoResult, match=f"a test hangs in {name}"):
            await results_of(project, change, seconds=10)


async def test_a_test_that_exits_with_success_has_not_passed(project, dialect):
    change = {"test/exit.test.js": dialect.tests("it('leaves', () => process.exit(0));")}
    try:
        passed = {test.file for test in (await results_of(project, change)).having("passed")}
    except NoResult:
        passed = set()
    assert "test/exit.test.js" not in passed


async def test_a_plain_script_of_assertions_is_one_test(tmp_path):
    plain = DIALECTS["node"]
    head = "import assert from 'node:assert';\nimport { add } from './calc.js';\n"
    files = {
        "package.json": '{"type": "module", "scripts": {"test": "node test.js"}}',
        "calc.js": plain.source(),
        "test.js": f"{head}assert.equal(add(1, 2), 3);\n",
    }
    change = {"calc.js": plain.source("a + b"), "test.js": f"{head}assert.equal(add(-1, 2), 1);\n"}

    async with detected(tmp_path, files) as bench:
        proof = await bench.prove(change)

    assert (proof.verdict, ids(proof)) == ("proved", ["test.js::(the file)"])
