import pytest

from bot.config import Config, parse_config
from bot.languages.base.results import NoResult
from bot.languages.detect import recipe_for
from bot.languages.ruby.recipe import LOADER
from bot.languages.ruby.report import read_report
from tests.languages.base.fetched import ROOT
from tests.languages.base.recording import adapter
from tests.languages.ruby.projects import MEDLEYS, RECORDED, check_medley, project
from tests.proof.samples import kinds, objection
from tests.recipes.test_candidates import candidates
from tests.recipes.test_declared import CI, commands, declared_in, workflow

MINITEST = f"ruby -Ilib -Itest {LOADER}"
TASK = "Minitest::TestTask.create do |t|\n t.libs << 'ext' << 'gone'\n t.ruby_opts << '-rhelper'"
FIRST = """-e 'require "./ext/helper.rb"' -e 'require "minitest/autorun"'"""


def read(data):
    return read_report(data, "", lambda text: text.replace(f"{ROOT}/", ""))


@pytest.mark.parametrize("runner", MEDLEYS)
def test_a_recorded_report_gives_each_outcome_and_load_error(runner):
    check_medley(runner, read((RECORDED / f"{runner}.jsonl").read_bytes()))


def test_a_test_that_never_finishes_has_failed_and_a_broken_report_is_no_result():
    started = b'{"event":"started","id":"a.rb::b","file":"a.rb"}\n'
    assert (read(started).died_in, read(started).status("a.rb::b")) == ("a.rb::b", "failed")
    with pytest.raises(NoResult, match="cut short"):
        read(started[:-9])


@pytest.mark.parametrize(
    ("files", "config", "expected"),
    [
        (project("rspec") | {"Gemfile": ""}, "", [("rspec", "bundle exec rspec", ".")]),
        (project("test-unit"), "", [("test-unit", f"{MINITEST} 'test/**/test_*.rb'", ".")]),
        (
            {"Rakefile": "", "spec/helper.rb": "require 'minitest'", "spec/a_spec.rb": ""}
            | {"a.gemspec": "s.add_dependency 'rubocop-rspec', 'rspec-mocks'"},
            "",
            [("minitest", f"ruby -Ispec {LOADER} 'spec/**/*_spec.rb'", ".")],
        ),
        (
            {"Rakefile": TASK, "ext/helper.rb": "", "test/test-a.rb": "", "test/b_tests.rb": ""},
            "",
            [
                (
                    "minitest",
                    f"ruby -Itest -Iext {FIRST} {LOADER} 'test/**/{{*_tests,test-*}}.rb'",
                    ".",
                )
            ],
        ),
        (
            {f"gems/a/{path}": text for path, text in project("rspec").items()}
            | {"examples/b/Gemfile": "", "examples/b/spec/b_spec.rb": ""},
            "",
            [("rspec", "rspec", "gems/a")],
        ),
        (project("rspec"), "test: {command: rake spec}", [("rspec", "rake spec", ".")]),
    ],
)
def test_the_framework_and_its_command_are_detected(files, config, expected):
    suites = recipe_for(files, parse_config(config.encode())).suites
    assert [(each.runner, each.command, each.path) for each in suites] == expected


def test_a_repository_with_tests_in_an_earlier_language_keeps_its_runner():
    specs = {f"spec/{name}_spec.rb": "" for name in "abc"}
    files = specs | {"Gemfile": "", "a.rb": "", "go.mod": "module a\n", "a_test.go": ""}
    assert [suite.runner for suite in recipe_for(files, Config()).suites] == ["go"]


def test_ruby_that_only_tests_another_languages_program_is_no_suite():
    files = {"Gemfile": "", "test/test_cli.rb": "", "go.mod": "module a\n", "a_test.go": ""}
    assert [suite.runner for suite in candidates(files)[0].recipe.suites] == ["go"]


@pytest.mark.parametrize(
    ("steps", "build"),
    [
        (["bin/rails db:test:prepare test test:system"], []),
        (["bundle exec rake compile spec"], []),
        (
            ["./bin/rails db:create db:schema:load", "rake"],
            ["./bin/rails db:create db:schema:load"],
        ),
    ],
)
def test_cis_tasks_that_test_are_told_from_those_that_prepare(steps, build):
    declared = declared_in({CI: workflow("rake rubocop", *steps)})
    assert (commands(declared), declared.build) == ([(".", steps[-1])], build)


def test_a_config_with_a_generic_runner_is_given_no_set_up_that_it_did_not_ask_for():
    config = parse_config(b"test: {runner: tap, command: ruby t.rb}")
    recipe = recipe_for(project("rspec") | {"Gemfile": ""}, config)
    assert (recipe.setup, recipe.needs) == ((), {})


def test_a_person_gets_a_command_for_the_tests_files():
    runner = adapter("minitest", command=f"{MINITEST} 'test/**/*.rb'")
    tests = ["test/a_test.rb::A::test_a", "test/b_test.rb::B::test_b"]
    assert runner.command(tests) == f"{MINITEST} '{{test/a_test.rb,test/b_test.rb}}'"


def test_helpers_are_test_code_and_the_librarys_own_test_folder_is_not():
    change = {"test/a_test.rb": "def test_a", "test/test_case.rb": "", "lib/rack/test/a.rb": ""}
    assert [*kinds({}, change, runner="minitest").values()] == ["source", "module", "support"]


def test_source_that_is_named_like_a_test_is_source():
    change = {"app/models/ab_test.rb": "", "lib/gem_spec.rb": ""}
    assert {*kinds({}, change, runner="rspec").values()} == {"source"}


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        (".rspec", "--tag fast", "settings"),
        ("Rakefile", "task :spec", "runs this file"),
        ("lib/minitest/autorun.rb", "", "take the place"),
        ("lib/sum.rb", "return 1 if defined?(RSpec)", "refers to the test framework"),
        ("spec/a_spec.rb", 'fit "adds" do', "focuses"),
        ("spec/spec_helper.rb", "config.filter_run_excluding :slow", "which tests"),
        ("spec/a_spec.rb", "ReprobotRecorder.finished", "test report"),
        ("spec/a_spec.rb", 'it "is fit (for use)" do', ""),
        ("lib/sum.rb", "# Works with RSpec.", ""),
    ],
)
def test_tampering_is_refused(path, text, words):
    said = objection(project("rspec"), {path: text}, runner="rspec", command="bundle exec rake")
    assert words in said if words else not said
