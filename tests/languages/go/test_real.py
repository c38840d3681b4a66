"""Tests with the real Go, 1.24 or later."""

import shutil
import subprocess
import zipfile

import pytest

from bot.languages.base.results import NoResult, Selection, TimeLimits
from tests.languages.go import projects
from tests.languages.go.projects import CALC, FIXED, RECORDED, REPRODUCER, case, check, suite
from tests.proof.detected import CONFIG, detected, results_of, statuses
from tests.proof.samples import ids, reasons_of

pytestmark = [pytest.mark.anyio, pytest.mark.runners]


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("go-cache")


@pytest.fixture
def module(tmp_path, run_context, cache):
    """Return a function that prepares a Go module.

    All modules share a build cache, which saves minutes and must cause no stale results.
    """

    def module(files=CALC, proxy="off", more=""):
        config = f"env: {{GOCACHE: '{cache}', GOPROXY: '{proxy}', GOSUMDB: 'off'}}\n{more}"
        return detected(tmp_path, run_context, {CONFIG: config} | files)

    return module


async def test_awkward_packages_give_the_results_that_were_recorded(module):
    bench = await module()

    projects.check_unusual_tests(await RECORDED.live("medley", bench, projects.UNUSUAL_TESTS))
    projects.check_unloadable(await RECORDED.live("unloadable", bench, projects.UNLOADABLE))


async def test_a_fix_is_proved_beside_a_failing_test_and_a_complaint_from_vet(module):
    noise = suite(case("Red", 't.Errorf("%d", "a")'))
    bench = await module(CALC | {"red_test.go": noise})

    proof = await bench.prove(REPRODUCER | {"calc.go": FIXED})

    assert (proof.verdict, ids(proof)) == ("proved", ["calc_test.go::TestSum"])
    assert proof.already_failing == ("red_test.go::TestRed",)
    async with bench.workspace.checkout(proof.test_tree) as checkout:
        shown = await checkout.run(proof.command, timeout=200)
    assert ("FAIL: TestSum" in shown.output, "TestRed" in shown.output) == (True, False)


async def test_deleting_the_test_that_a_fix_breaks_hides_nothing(module):
    tests = REPRODUCER["calc_test.go"].replace(check("One", "One() == 1"), "")
    change = {"calc_test.go": tests, "calc.go": FIXED.replace("return 1", "return 2")}

    proof = await (await module()).prove(change)

    assert (proof.verdict, proof.regressions) == ("unproved", ("calc_test.go::TestOne",))


async def test_a_missing_name_makes_only_the_new_tests_reproducers_and_a_typo_none(module):
    bench = await module()
    new = {"two_test.go": suite(check("Two", "Two() == 2"))}
    source = {"two.go": "package calc\nfunc Two() int { return 2 }\n"}

    proof = await bench.prove(new | source)

    assert proof.verdict == "proved"
    assert [(r.id, r.by_load_error) for r in proof.reproducers] == [("two_test.go::TestTwo", True)]
    assert [r.id for r in (await bench.reproduce(new)).reproducers] == ["two_test.go"]
    assert "broken_test" in reasons_of(await bench.reproduce({"two_test.go": suite("func (")}))


async def test_a_change_to_test_data_alone_turns_a_test_red(module):
    body = 'b, _ := os.ReadFile("testdata/n"); if Add(1, len(b)) != 1+len(b) { t.Fail() }'
    bench = await module(CALC | {"data_test.go": suite(case("Data", body), "os"), "testdata/n": ""})

    proof = await bench.prove({"testdata/n": "xx", "calc.go": FIXED})

    assert (proof.verdict, ids(proof)) == ("proved", ["data_test.go::TestData"])


async def test_only_the_chosen_tests_run_and_a_slow_suite_is_distinguished_from_a_hang(module):
    bench = await module(more="test: {command: 'go test -failfast $(go list ./...)'}")
    change = {"slow_test.go": suite(case("Slow", "time.Sleep(time.Hour)"), "time")}
    one = Selection(frozenset({"calc_test.go::TestOne"}))

    assert statuses(await results_of(bench, change, one)) == {"calc_test.go::TestOne": "passed"}
    with pytest.raises(NoResult) as raised:
        await results_of(bench, change, limits=TimeLimits(suite=3))
    assert raised.value.timed_out


async def test_a_workspace_tests_the_changed_module_and_those_that_use_it(module):
    files = {f"calc/{path}": text for path, text in CALC.items()} | {
        "go.work": "go 1.18\nuse (\n\t./calc\n\t./app\n)\n",
        "app/go.mod": "module example.test/app\ngo 1.18\n",
        "app/a_test.go": suite(check("It", "calc.One() == 1"), "example.test/calc", package="app"),
    }
    change = {"calc/calc.go": FIXED.replace("return 1", "return 2")}

    proof = await (await module(files)).prove(change)

    assert proof.regressions == ("app/a_test.go::TestIt", "calc/calc_test.go::TestOne")


async def test_set_up_downloads_what_the_tests_need(module, tmp_path):
    versions = tmp_path / "proxy/example.test/dep/@v"
    versions.mkdir(parents=True)
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    (versions / "v1.0.0.mod").write_text("module example.test/dep\n")
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.test/dep@v1.0.0/dep.go", "package dep\nconst Three = 3\n")
    manifest = CALC["go.mod"] + "require example.test/dep v1.0.0\n"
    files = CALC | {"go.mod": manifest, "go.sum": _sums(tmp_path, manifest)}
    bench = await module(files, proxy=f"file://{tmp_path}/proxy")
    shutil.rmtree(tmp_path / "proxy")
    tests = suite(check("Sum", "Add(1, 2) == dep.Three"), "example.test/dep")

    proof = await bench.prove({"sum_test.go": tests, "calc.go": FIXED})

    assert (proof.verdict, proof.reproducers[0].by_load_error) == ("proved", False)


def _sums(folder, manifest):
    (folder / "go.mod").write_text(manifest)
    env = {"HOME": str(folder), "GOPROXY": f"file://{folder}/proxy", "GOSUMDB": "off"}
    command = [shutil.which("go"), "mod", "download", "-modcacherw", "example.test/dep"]
    subprocess.run(command, cwd=folder, env=env, check=True)
    return (folder / "go.sum").read_text()
