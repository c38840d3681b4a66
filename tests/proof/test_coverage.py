"""Tests that a proof always reports changed source that no suite covers."""

import pytest

from bot.config import parse_config
from bot.domain import Outcome
from bot.git import Mirror, Remote
from bot.languages.base.results import Result, Results
from bot.languages.detect import recipe_for
from bot.languages.runners import runners_for
from bot.proof.coverage import Coverage
from bot.proof.split import Split, classify
from bot.redaction import Redactor
from bot.report.github.proof.evidence import evidence
from bot.run.prepare import Source, prepared
from bot.workspace import NoRecipe
from tests.calc import PYTEST
from tests.proof.detected import CONFIG, detected
from tests.proof.samples import CALC, FIX, Special, diff_of, reasons_of
from tests.repos import Repo

RUBY = {"Gemfile": "", "lib/calc.rb": "def add; end\n", "spec/calc_spec.rb": "add\n"}
ELIXIR = {"mix.exs": "", "lib/calc.ex": "", "test/calc_test.exs": ""}
SCRIPT = {"scripts/release.py": "VERSION = 1\n"}
GO = {"tool/go.mod": "module tool\n", "tool/sum.go": "", "tool/sum_test.go": ""}
PYTHON = CALC | {"tests/test_b.py": "", "tests/test_c.py": ""}
OTHERS = {
    "Ruby": (RUBY, "lib/calc.rb"),
    "Gradle": (
        {"build.gradle": "", "app/src/test/java/com/example/CalcTest.java": ""},
        "core/src/main/kotlin/com/example/Calc.kt",
    ),
    "PHP": ({"composer.json": "{}", "tests/CalcTest.php": ""}, "src/Calc.php"),
    "C#": ({"Calc/Calc.csproj": "", "Calc.Tests/Sums.cs": ""}, "Calc/Calc.cs"),
    "Elixir": (ELIXIR, "lib/calc.ex"),
    "Swift": ({"Package.swift": "", "Tests/CalcTests/Sums.swift": ""}, "Sources/Calc/Calc.swift"),
    "Perl": ({"t/sum.t": ""}, "lib/Calc.pm"),
    "shell": ({"test/cli.bats": "run bin/calc", "bin/calc": "#!/bin/sh\n. sum.sh"}, "lib/sum.sh"),
    "unknown": ({"spec/sums.xyz": ""}, "lib/calc.xyz"),
    "Go": (GO, "tool/sum.go"),
    "JavaScript": ({"web/package.json": "{}", "web/a.test.ts": ""}, "web/a.tsx"),
    "Rust": ({"cli/Cargo.toml": "", "cli/src/sum.rs": "#[test] fn a() {}"}, "cli/src/main.rs"),
    "C": ({"native/CMakeLists.txt": "", "native/test/sums.cpp": ""}, "native/sum.c"),
}


def cover(base, change, config="", ran=()):
    """Return the gate's objection and the remarks, for a base on which the files `ran` ran."""
    texts = {path: each if isinstance(each, str) else "" for path, each in base.items()}
    recipe = recipe_for(texts, parse_config(config.encode()))
    diff = diff_of(base, change)
    kinds = classify(diff, runners_for(recipe, Redactor()), diff.base)

    def having(*wanted):
        return tuple(path for path in kinds if kinds[path] in wanted)

    split = Split("", "", "", having("module", "support"), having("source"), having("build"))
    results = Results.of(Result(f"{file}::a", "passed", file, file) for file in ran)
    coverage = Coverage(diff.base, recipe, split, results, is_whole=True)
    reason = coverage.reason()
    return reason.detail if reason else "", " ".join(coverage.gaps())


@pytest.mark.parametrize("config", ["", "test: {runner: pytest}"])
@pytest.mark.parametrize("name", OTHERS)
def test_a_change_to_code_whose_tests_are_not_run_is_refused_and_one_beside_it_is_not(name, config):
    files, source = OTHERS[name]
    base = PYTHON | files | {source: ""}

    assert source in cover(base, FIX | {source: "changed"}, config)[0]
    objection, remarks = cover(base, FIX, config)
    assert (objection, "No suite runs the" in remarks) == ("", True)


def test_deleting_the_tests_that_are_not_run_hides_nothing():
    assert "lib/calc.rb" in cover(PYTHON | RUBY, {"lib/calc.rb": "", "spec/calc_spec.rb": None})[0]


def test_a_program_with_no_suffix_has_the_language_of_its_first_line():
    program = Special("100755", "#!/usr/bin/env ruby\n")
    assert "bin/calc" in cover(PYTHON | RUBY | {"bin/calc": program}, {"bin/calc": ""})[0]


@pytest.mark.parametrize("path", ["views/sum.html", "mix.exs"])
def test_where_all_tests_are_in_another_language_any_of_its_files_is_refused(path):
    assert path in cover(ELIXIR | SCRIPT, {path: "changed"})[0]
    assert cover(ELIXIR | SCRIPT, {"scripts/release.py": ""})[0] == ""


def test_tests_that_detection_took_for_none_refuse_a_script_unless_the_config_chose_it():
    files, source = OTHERS["Swift"]
    base = files | {source: ""}

    assert source in cover(base, {source: "changed"})[0]
    objection, remarks = cover(base, {source: "changed"}, "test: {runner: script}")
    assert (objection, "the Swift tests" in remarks) == ("", True)


def test_a_project_in_the_suites_own_language_that_it_does_not_run_is_refused():
    base = PYTHON | {"worker/setup.py": "", "worker/job.py": "", "worker/tests/test_job.py": ""}
    change, ran = {"worker/job.py": "changed"}, ["tests/test_calc.py"]

    assert "worker/job.py" in cover(base, change, ran=ran)[0]
    assert "worker/job.py" in cover(base, change, "test: {path: tests}")[0]
    assert cover(base, change, ran=[*ran, "worker/tests/test_job.py"]) == ("", "")


@pytest.mark.parametrize(
    ("suite", "ran", "is_refused"),
    [
        ("command: bundle exec rspec", [], True),
        ("command: make test", ["spec/calc_spec.rb"], True),
        ("command: make test", [], False),
        ("command: bundle exec rspec, paths: [tool]", [], False),
    ],
)
def test_any_command_is_for_the_languages_that_it_or_its_report_names(suite, ran, is_refused):
    config = f"setup: []\ntest: {{runner: junit, {suite}}}"

    assert cover(RUBY | GO, {"lib/calc.rb": ""}, config, ran)[0] == ""
    assert bool(cover(RUBY | GO, {"tool/sum.go": "changed"}, config, ran)[0]) == is_refused


def test_a_second_suite_in_the_config_covers_its_language():
    config = "test: [{runner: pytest}, {runner: go}]"
    assert cover(PYTHON | GO, FIX | {"tool/sum.go": "changed"}, config) == ("", "")


def test_a_script_that_is_registered_with_ctest_is_run():
    base = {"CMakeLists.txt": "add_test(a python test_gen.py)", "gen.py": "", "test_gen.py": ""}
    assert cover(base, {"gen.py": "changed"}, "test: {runner: ctest}")[0] == ""


@pytest.mark.parametrize(
    "path", ["calc/templates/sum.html", "Makefile", "calc/sum.pyi", "calc/schema.sql", "README.md"]
)
def test_nothing_is_said_of_a_template_a_makefile_a_stub_or_a_stray_script(path):
    assert cover(CALC | {"scripts/stray.rb": ""}, FIX | {path: "changed"}) == ("", "")


@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("scripts/stray.rb", {}),
        ("scripts/stray.rb", RUBY),
        ("scripts/release.sh", {"tests/test_cli.sh": "python -m calc"}),
        ("calc/_speed.c", {}),
        ("calc/_speed.c", {"setup.py": "setup(ext_modules=[])", "tests/test_speed.c": ""}),
        ("src/lib.rs", {"pyproject.toml": "[tool.maturin]", "src/a.rs": "#[test] fn a() {}"}),
        ("calc/static/app.js", {"tests/data/a.test.js": "", "tests/page.js": ""}),
        ("calc/static/app.js", {"calc/static/vendor/x/x.test.js": ""}),
        ("calc/templates/app.js", {"package.json": "{}", "js/a.test.js": ""}),
        ("examples/app/a.rb", {"examples/app/Gemfile": "", "examples/app/spec/a_spec.rb": ""}),
    ],
)
def test_other_code_with_no_tests_of_its_own_is_named_and_blocks_nothing(path, files):
    objection, remarks = cover(PYTHON | files | {path: ""}, FIX | {path: "changed"})
    assert (objection, f"No suite covers {path}," in remarks) == ("", True)


def test_a_new_test_that_no_suite_runs_is_named():
    assert "tests/sum_test.rb" in cover(CALC, {"tests/sum_test.rb": "new"})[1]


@pytest.mark.anyio
async def test_a_pytest_test_proves_nothing_about_ruby_and_the_proof_says_so(tmp_path, run_context):
    config = f"setup: []\nenv: {{PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1'}}\ntest: {{command: {PYTEST}}}"
    bench = await detected(tmp_path, run_context, RUBY | SCRIPT | {CONFIG: config})
    test = "import runpy\ndef test_version():\n"
    test += "    assert runpy.run_path('scripts/release.py')['VERSION'] == 2\n"
    honest = {"scripts/release.py": "VERSION = 2\n", "tests/test_release.py": test}

    proved, refused = [await bench.prove(honest | more) for more in ({}, {"lib/calc.rb": ""})]

    assert (proved.verdict, refused.verdict) == ("proved", "unproved")
    assert list(reasons_of(refused)) == ["not_covered"]
    [gap] = proved.public()["not_run"]
    assert (gap["check"], "Ruby tests (spec/calc_spec.rb)" in gap["reason"]) == ("tests", True)
    assert "Ruby tests" in evidence(Outcome(kind="proved", proof=proved))


@pytest.mark.anyio
async def test_a_run_looks_for_a_recipe_where_all_tests_are_in_another_language(
    tmp_path, run_context
):
    mirror = await Mirror.open(tmp_path / "mirror")
    base = await mirror.fetch(Remote(str(Repo(tmp_path / "repo", ELIXIR | SCRIPT).path)), "HEAD")
    source = Source("calc", mirror, base, base)

    with pytest.raises(NoRecipe, match="tests are in Elixir"):
        async with prepared(None, source, parse_config(b""), run_context, approved=None):
            pass
