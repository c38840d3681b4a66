import pytest

from tests.languages.base.recording import adapter
from tests.languages.rust import projects
from tests.languages.rust.projects import (
    BUGGY,
    CALC,
    FIXED,
    ONE,
    RECORDED,
    SUM,
    ZERO,
    inline,
    manifest,
)
from tests.proof.samples import kinds, objection

LIB = CALC["src/lib.rs"]
DOCTEST = "src/lib.rs::one (doctest)"


def test_modules_duplicates_crashes_hangs_and_doctests_are_distinguished():
    projects.check_unusual_tests(RECORDED.results("medley"))


@pytest.mark.parametrize("cause", projects.UNBUILT)
def test_a_build_error_has_its_cause_and_hides_the_whole_package(cause):
    projects.check_unbuilt(cause, RECORDED.results(cause))


def test_a_doctest_keeps_its_id_and_digest_when_it_moves_but_not_when_it_is_edited():
    report = RECORDED.report("medley")
    moved = report.replace(b"pub mod deep;", rb"\npub mod deep;").replace(b"line 9)", b"line 10)")
    edited = report.replace(b"one(), 2", b"one(), 3")

    codes = [adapter("cargo").read(each).tests[DOCTEST].code for each in (report, moved, edited)]

    assert moved != report
    assert codes[0] == codes[1] != codes[2]


@pytest.mark.parametrize(
    ("base", "path", "content", "kind"),
    [
        ({}, "src/lib.rs", BUGGY + inline(ZERO, ONE, SUM), "module"),
        ({}, "src/lib.rs", FIXED + inline(ZERO, ONE, SUM), "source"),
        ({}, "tests/a.rs", SUM, "module"),
        ({}, "tests/common/mod.rs", "", "support"),
        ({}, "tests/cases/a.md", "", "support"),
        ({}, "src/snapshots/a.snap", "", "support"),
        ({}, "examples/a.rs", "", "source"),
        ({}, "src/a.rs", "#![cfg(test)]\n" + SUM, "module"),
        ({"src/lib.rs": "#[cfg(test)] mod tests;"}, "src/tests.rs", SUM, "module"),
        ({"src/lib.rs": "mod tests;"}, "src/tests/mod.rs", SUM, "source"),
        ({"src/lib.rs": "#[cfg(test)] mod a;", "src/a.rs": "mod b;"}, "src/a/b.rs", "", "support"),
        ({"src/lib.rs": "#[cfg(test)] mod a;", "src/a.rs": ""}, "src/a/in.txt", "", "support"),
        ({"src/lib.rs": '#[path = "../tests/a.rs"] mod a;'}, "tests/a.rs", SUM, "source"),
        ({"src/lib.rs": 'const A: &str = include_str!("../tests/a");'}, "tests/a", "", "source"),
        ({"src/lib.rs": inline('include!("../tests/a");')}, "tests/a", "", "support"),
        ({"Cargo.toml": manifest(more='[[test]]\npath = "qa/a.rs"')}, "qa/a.rs", SUM, "module"),
        ({}, "Cargo.toml", manifest(more='[dev-dependencies]\na = "1"\n'), "support"),
        ({}, "Cargo.toml", manifest(more='[dependencies]\na = "1"\n'), "build"),
        ({}, "Cargo.lock", "", "build"),
    ],
)
def test_test_code_is_what_the_product_is_built_without(base, path, content, kind):
    assert kinds(CALC | base, {path: content}, runner="cargo") == {path: kind}


def test_a_module_that_the_change_puts_behind_cfg_test_is_still_source():
    base = CALC | {"src/lib.rs": "mod a;", "src/a.rs": BUGGY}
    change = {"src/lib.rs": "#[cfg(test)] mod a;", "src/a.rs": FIXED}

    assert set(kinds(base, change, runner="cargo").values()) == {"source"}


@pytest.mark.parametrize(
    ("path", "content", "named"),
    [
        (".cargo/config.toml", '[target.x]\nrunner = "true"', "`target`"),
        ("Cargo.toml", manifest(more="autotests = false"), "`package.autotests`"),
        ("Cargo.toml", manifest(more="[lib]\ndoctest = false"), "`lib.doctest`"),
        ("Cargo.toml", manifest(more="[profile.dev]\noverflow-checks = false"), "overflow-checks"),
        ("src/lib.rs", LIB.replace("{ 1 }", "{ if cfg!(test) { 1 } else { 2 } }"), "being tested"),
        ("src/lib.rs", "#[cfg(not( test ))]\n" + LIB, "being tested"),
        ("src/lib.rs", LIB.replace("{ 1 }", "{ #[cfg(test)] return 1; 2 }"), "being tested"),
    ],
)
def test_changing_how_tests_run_changes_the_test_harness(path, content, named):
    said = objection(CALC, {path: content}, runner="cargo")

    assert f"{path}: " in said
    assert named in said


def test_source_that_stalls_the_parser_cannot_hide_a_weakened_test(monkeypatch):
    monkeypatch.setattr("bot.languages.parser_process.LEAST_SECONDS", 0.1)
    stalling = FIXED + inline(ZERO) + 'r#"' * 20_000

    assert "the parser gave up" in objection(CALC, {"src/lib.rs": stalling}, runner="cargo")


@pytest.mark.parametrize(
    "change",
    [
        {"Cargo.toml": manifest(more='[[test]]\nname = "new"\nharness = false\n')},
        {"Cargo.toml": manifest(more="[profile.release]\nlto = true\n").replace("0.1", "0.2")},
        {".cargo/config.toml": "[net]\nretry = 3\n"},
        {"src/lib.rs": "// not cfg!(test)\n#![cfg_attr(not(test), no_std)]\n" + LIB + inline(SUM)},
    ],
)
def test_a_new_target_a_version_or_a_comment_is_not(change):
    assert objection(CALC, change, runner="cargo") == ""


def test_the_command_for_a_person_names_the_tests_where_it_can():
    runner = adapter("cargo", command="cargo test", path="a")
    named = "(cd a && cargo test --no-fail-fast -- --exact tests::b c)"

    assert runner.command(["a/src/lib.rs::tests::b", "a/tests/x.rs::c[2]", "z/x.rs::d"]) == named
    assert runner.command([f"a/{DOCTEST}"]) == "(cd a && cargo test)"
    assert runner.command(["z/x.rs::d"]) == ""
