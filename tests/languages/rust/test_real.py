"""Tests with the real Cargo, 1.89 or later."""

import shutil

import pytest

from bot.domain.events import CommandRan
from bot.languages.base.results import NoResult, Selection
from tests.languages.base.recording import LIMITS
from tests.languages.rust import projects
from tests.languages.rust.projects import (
    BUGGY,
    CALC,
    FIXED,
    ONE,
    RECORDED,
    SUM,
    ZERO,
    case,
    inline,
    manifest,
)
from tests.proof.detected import detected, results_of, statuses
from tests.proof.samples import ids, reasons_of
from tests.repos import Repo

pytestmark = [pytest.mark.anyio, pytest.mark.runners]

USES = "use calc::*;\n" + SUM


@pytest.fixture
def crate(tmp_path, run_context):
    return lambda files=CALC: detected(tmp_path, run_context, files)


def doctest(line):
    return f"/// ```\n/// {line}\n/// ```\n"


async def test_awkward_tests_give_the_results_that_were_recorded(crate):
    bench = await crate()

    projects.check_unusual_tests(await RECORDED.live("medley", bench, projects.UNUSUAL_TESTS))
    for cause, text in projects.UNBUILT.items():
        projects.check_unbuilt(cause, await RECORDED.live(cause, bench, {"tests/new.rs": text}))


async def test_a_fix_of_the_same_size_is_rebuilt_and_proved_by_a_test_in_its_own_file(crate):
    red, example = case("red", "panic!()"), doctest("assert_eq!(calc::add(2, 0), 2);")
    bench = await crate(CALC | {"src/lib.rs": "\n" + example + BUGGY + inline(ZERO, red)})
    moved_down = "\n\n" + example + FIXED + inline(ZERO, red, SUM)

    proof = await bench.prove({"src/lib.rs": moved_down})

    assert (proof.verdict, ids(proof)) == ("proved", ["src/lib.rs::tests::sum"])
    assert (proof.already_failing, proof.still_passing) == (("src/lib.rs::tests::red",), 2)
    assert proof.tests_share_files
    async with bench.workspace.checkout(proof.test_tree) as checkout:
        shown = await checkout.run(proof.command, timeout=200)
    assert "0 passed; 1 failed" in shown.output
    same_size = {"src/lib.rs": "\n" + example + FIXED + inline(ZERO, red), "tests/a.rs": USES}
    assert ids(await bench.prove(same_size)) == ["tests/a.rs::sum"]


async def test_deleting_the_inline_test_that_a_fix_breaks_hides_nothing(crate):
    change = {"src/lib.rs": FIXED.replace("{ 1 }", "{ 2 }") + inline(ZERO, SUM)}

    proof = await (await crate()).prove(change)

    assert (proof.verdict, proof.regressions) == ("unproved", ("src/lib.rs::tests::is_one",))


async def test_a_new_module_is_proved_by_its_own_tests_which_could_not_be_built(crate):
    module = "pub fn two() -> i32 { 2 }\n" + inline(case("is_two", "assert_eq!(two(), 2);"))
    change = {"src/lib.rs": "pub mod two;\n" + CALC["src/lib.rs"], "src/two.rs": module}

    proof = await (await crate()).prove(change)

    assert (proof.verdict, ids(proof)) == ("proved", ["src/two.rs::two::tests::is_two"])
    assert proof.reproducers[0].by_load_error


async def test_a_doctest_or_a_macros_test_reproduces_only_if_it_is_not_edited(crate):
    macro = "macro_rules! is { ($n:expr) => { #[test] fn made() { assert_eq!(one(), $n) } } }\n"
    source = doctest("assert_eq!(calc::add(1, 2), 3);") + BUGGY + macro + "is!(7);\n" + inline(ZERO)
    bench = await crate(CALC | {"src/lib.rs": source})

    edited = await bench.prove({"src/lib.rs": source.replace("3)", "-1)").replace("7", "1")})
    fixed = await bench.prove({"src/lib.rs": source.replace("a - b", "a + b")})

    assert reasons_of(edited)["not_red"].count("was edited along with the source") == 2
    assert (fixed.verdict, ids(fixed)) == ("proved", ["src/lib.rs::add (doctest)"])


async def test_new_tests_alone_are_checked(crate):
    change = {"src/lib.rs": BUGGY + inline(ZERO, ONE, case("more"))}

    proof = await (await crate()).prove(change)

    assert (proof.verdict, proof.new_passing) == ("checked", ("src/lib.rs::tests::more",))


@pytest.mark.parametrize("edition", [2021, 2024])
async def test_a_hanging_doctest_is_named(crate, edition):
    bench = await crate(CALC | {"Cargo.toml": manifest(edition=edition)})
    source = doctest("std::thread::park();") + BUGGY

    results = await results_of(bench, {"src/lib.rs": source}, limits=LIMITS)

    [test] = results.having("failed")
    assert (test.id, "timed out after 5" in test.message) == ("src/lib.rs::add (doctest)", True)


async def test_a_selection_runs_nothing_else_and_an_unknown_crate_gives_no_result(crate):
    bench = await crate()
    source = "mod a;\n" + BUGGY + inline(ZERO, case("hangs", "std::thread::park()"))
    change = {"src/lib.rs": source, "src/a.rs": case("first")}
    chosen = Selection(frozenset({"src/a.rs", "src/lib.rs::tests::zero"}))

    results = await results_of(bench, change, chosen)

    assert statuses(results) == {
        "src/a.rs::a::first": "passed",
        "src/lib.rs::tests::zero": "passed",
    }
    assert "hangs" not in bench.workspace.run_context.journal.view.all(CommandRan)[-1].output
    with pytest.raises(NoResult, match=r"(?s)before it built anything.*`unheard-of`"):
        await results_of(bench, {"Cargo.toml": manifest(more='[dependencies]\nunheard-of = "1"')})


async def test_a_workspace_is_fetched_whole_and_tests_the_dependents_of_a_change(crate, tmp_path):
    Repo(tmp_path / "dep", {"Cargo.toml": manifest("dep"), "src/lib.rs": ""})
    files = {f"crates/calc/{path}": text for path, text in CALC.items()} | {
        "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n',
        "crates/app/Cargo.toml": manifest("app", '[dependencies]\ncalc.path = "../calc"\n'),
        "crates/app/src/lib.rs": doctest("assert_eq!(calc::add(1, 1), 0);") + "pub fn f() {}\n",
        "crates/bench/Cargo.toml": manifest(
            "bench", f'[dependencies]\ndep.git = "file://{tmp_path}/dep"'
        ),
        "crates/bench/src/lib.rs": "compile_error!();",
    }
    bench = await crate(files)
    shutil.rmtree(tmp_path / "dep")

    proof = await bench.prove({"crates/calc/src/lib.rs": FIXED + inline(ZERO, ONE, SUM)})

    assert ids(proof) == ["crates/calc/src/lib.rs::tests::sum"]
    assert proof.regressions == ("crates/app/src/lib.rs::f (doctest)",)
    assert "2 of 3 packages" in proof.extent


async def test_a_new_dev_dependency_is_no_missing_name(crate):
    files = CALC | {"fixtures/dep/Cargo.toml": manifest("dep"), "fixtures/dep/src/lib.rs": ""}
    change = {
        "Cargo.toml": manifest(more='[dev-dependencies]\ndep.path = "fixtures/dep"\n'),
        "src/lib.rs": FIXED + inline(ZERO, ONE, case("idle", "use dep as _;")),
    }

    proof = await (await crate(files)).prove(change)

    assert "without the fix, src/lib.rs::tests::idle passes" in reasons_of(proof)["not_red"]
