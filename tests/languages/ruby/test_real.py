"""Tests with the real Ruby, Bundler, Rake, RSpec, minitest and test-unit."""

import anyio
import pytest

from bot.languages.base.results import NoResult, Results, Selection, TimeLimits
from bot.proof import Prover
from bot.workspace.workspace import SetupFailed, Workspace
from tests.languages.base.fetched import recording
from tests.languages.ruby import projects
from tests.languages.ruby.projects import FIXED, MEDLEYS, RECORDED, project
from tests.proof.detected import CONFIG, detected, results_of, statuses
from tests.proof.samples import ids
from tests.repos import Repo

pytestmark = [pytest.mark.anyio, pytest.mark.runners]

GEMSPEC = 'Gem::Specification.new("sum", "1") {{ |s| s.summary = s.author = "x"; {} }}'
RAKEFILE = 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*.rb" }\n'


@pytest.mark.parametrize("runner", MEDLEYS)
async def test_each_outcome_and_load_error_is_reported(tmp_path, run_context, runner):
    bench = await detected(tmp_path, run_context, project(runner))
    assert [suite.runner for suite in bench.workspace.recipe.suites] == [runner]
    with recording(RECORDED, **{runner: "report.jsonl"}):
        results = await results_of(bench, projects.unloadable(runner))
    projects.check_medley(runner, results)

    [failed] = results.having("failed")
    only = await results_of(bench, None, Selection(frozenset({failed.id})))
    assert (statuses(only), only.load_errors) == ({failed.id: "failed"}, ())
    proof = await bench.prove({"lib/sum.rb": FIXED})
    assert (proof.verdict, ids(proof)) == ("proved", [failed.id])
    by_hand = Repo(tmp_path / "by-hand", project(runner) | projects.unloadable(runner))
    ran = await anyio.run_process(["bash", "-c", proof.command], cwd=by_hand.path, check=False)
    assert b"1 failure" in ran.stdout


async def test_a_failure_after_no_test_is_no_result_only_if_none_was_found(tmp_path, run_context):
    files = project("rspec") | {".rspec": "-r low", "spec/low.rb": "at_exit { exit 2 }"}
    bench = await detected(tmp_path, run_context, files)
    others = Selection(frozenset({"web/sum.test.js::adds"}))
    assert await results_of(bench, None, others) == Results()
    with pytest.raises(NoResult, match="exited with 2 and ran no test"):
        await results_of(bench, {"spec/sum_spec.rb": ""}, others)


async def test_through_rake_a_hang_and_a_crash_fail_and_the_rest_run(tmp_path, run_context):
    awkward = """
        require "minitest/autorun"
        class Awkward < Minitest::Test
          def test_hangs = loop {}
          def test_exits = exit!(0)
          def test_runs_other_tests = refute(system("ruby -Ilib test/sum_test.rb"))
        end
    """
    files = project("minitest") | {
        "Rakefile": RAKEFILE,
        "test/awkward_test.rb": awkward,
        "test/heir_test.rb": 'require_relative "sum_test"\nclass Heir < SumTest; end',
        CONFIG: "test: {command: rake test}",
    }
    bench = await detected(tmp_path, run_context, files)
    _, results = await Prover(bench.workspace, TimeLimits(test=4)).results_on_base()
    assert {
        test.id.rpartition("::")[2]: test.message[:20] for test in results.having("failed")
    } == {
        "test_hangs": "The test was stopped",
        "test_exits": "The test crashed the",
        "adds[2]": "Minitest::Assertion:",
    }
    assert results.status("test/heir_test.rb::Heir::test_waits") == "skipped"
    assert len(results.tests) == 7


async def test_with_no_registry_the_machines_gems_are_used_and_the_proof_says_so(
    tmp_path, run_context, dead_url
):
    gemfile = f'source "{dead_url}"\ngemspec\ngem "rspec", "~> 2.0"\ngem "absent-linter"\n'
    files = project("rspec") | {"Gemfile": gemfile, "sum.gemspec": GEMSPEC.format("")}
    bench = await detected(tmp_path, run_context, files)
    proof = await bench.prove({"lib/sum.rb": FIXED})
    assert proof.verdict == "proved"
    assert [each.partition(" (")[0] for each in proof.missing] == [
        "the gem rspec ~> 2.0",
        "the gem absent-linter",
    ]
    old = bench.workspace
    again = await Workspace.prepare(
        old.provider,
        old.mirror,
        old.base,
        old.recipe,
        run_context,
        rules=old.rules,
        repository="sum",
    )
    assert (again.snapshot, again.from_cache) == (old.snapshot, False)


@pytest.mark.parametrize(
    ("needs", "more", "cause"),
    [('s.add_dependency "absent-lib"', "", "absent-lib"), ("", "gem (", "error parsing")],
)
async def test_a_real_failure_to_install_is_not_hidden(
    tmp_path, run_context, dead_url, needs, more, cause
):
    gemfile = f'source "{dead_url}"\ngemspec\n{more}'
    files = project("rspec") | {"Gemfile": gemfile, "sum.gemspec": GEMSPEC.format(needs)}
    with pytest.raises(SetupFailed, match=cause):
        await detected(tmp_path, run_context, files)
