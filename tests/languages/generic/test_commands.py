"""Tests of running any command that writes JUnit XML or prints TAP."""

import json

import pytest

from bot.languages.base.results import NoResult, TimeLimits
from tests.calc import PYTEST
from tests.proof.detected import CONFIG, detected, results_of, statuses
from tests.proof.samples import ids, kinds, objection
from tests.timing import with_enough_time

pytestmark = pytest.mark.anyio

BUGGY, FIXED = "echo $((${1#-} + $2))\n", "echo $(($1 + $2))\n"


def configured(runner, command, **more):
    test = {"runner": runner, "command": command, **more}
    return {CONFIG: json.dumps({"setup": [], "test": test})}


async def test_a_report_from_a_real_runner_proves_a_fix_in_a_folder(tmp_path, run_context):
    test = "import subprocess\n\ndef test_{}():\n"
    test += "    assert subprocess.check_output(['sh', 'sum.sh', '{}', '2']) == b'{}\\n'\n"
    command = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTEST}"
    command += ' -o junit_family=xunit1 --junitxml="$REPROBOT_REPORT"'
    files = {"app/sum.sh": BUGGY, "app/tests/test_sum.py": test.format("small", 1, 3)}
    bench = await detected(tmp_path, run_context, files | configured("junit", command, path="app"))

    new = {"app/tests/test_sign.py": test.format("negative", -1, 1)}
    proof = await bench.prove(new | {"app/sum.sh": FIXED})

    assert (proof.verdict, proof.still_passing, proof.by_script) == ("proved", 1, False)
    assert ids(proof) == ["app/tests/test_sign.py::pytest::tests.test_sign::test_negative"]


async def test_only_a_whole_report_from_this_run_counts(tmp_path, run_context):
    bench = await detected(tmp_path, run_context, configured("junit", "bash run"))
    report = '<testsuite><testcase name="a"/><testcase name="a"><failure/></testcase></testsuite>'

    results = await results_of(bench, {"run": f"echo '{report}' >$REPROBOT_REPORT; exit 0"})
    assert statuses(results) == {".::a": "passed", ".::a[2]": "failed"}

    for script, cause in {
        "echo all passed": "exited with 0 and wrote no report(.|\n)*all passed",
        f"echo '{report[:40]}' >$REPROBOT_REPORT": "cut short",
        f"echo '{report}' >r.xml; ln -s $PWD/r.xml $REPROBOT_REPORT": "wrote no report",
        "truncate -s 61MB $REPROBOT_REPORT": "over 60 MB",
    }.items():
        with pytest.raises(NoResult, match=cause):
            await results_of(bench, {"run": script})


async def test_several_reports_may_go_into_a_folder(tmp_path, run_context):
    command = """for n in a b; do
      echo "<testsuite name='$n'><testcase name='t'/></testsuite>" >"$REPROBOT_REPORT/$n.xml"
    done"""
    bench = await detected(tmp_path, run_context, configured("junit", command))
    assert statuses(await results_of(bench)) == {".::a::t": "passed", ".::b::t": "passed"}


async def test_tap_in_colour_is_read_and_a_hang_is_placed(tmp_path, run_context):
    bench = await detected(tmp_path, run_context, configured("tap", "bash run"))

    results = await results_of(bench, {"run": r"printf '1..1\r\n\033[31mnot ok 1 a\033[0m\r\n'"})
    assert statuses(results) == {".::a": "failed"}

    hangs = {"run": "echo 1..2; echo ok 1 first; sleep 60"}

    async def check(seconds):
        with pytest.raises(NoResult, match=r"out of time.*last to finish was `first`") as error:
            await results_of(bench, hangs, limits=TimeLimits(suite=seconds))
        assert not error.value.timed_out

    await with_enough_time(check, 1)


@pytest.mark.runners
async def test_changed_data_turns_an_unchanged_perl_test_red(tmp_path, run_context):
    files = configured("tap", "prove -v t") | {
        "sum.sh": BUGGY,
        "t/cases.txt": "1 2 3\n",
        "t/sum.t": """
            use Test::More;
            open my $cases, "<", "t/cases.txt";
            while (<$cases>) { my ($a, $b, $c) = split; is(`sh sum.sh $a $b` + 0, $c, "$a + $b") }
            done_testing;
        """,
    }
    bench = await detected(tmp_path, run_context, files)
    proof = await bench.prove({"sum.sh": FIXED, "t/cases.txt": "1 2 3\n-1 2 1\n"})
    assert (proof.verdict, ids(proof)) == ("proved", ["t/sum.t::-1 + 2"])
    assert "expected: '1'" in proof.reproducers[0].failure


def test_tests_are_recognised_by_convention_or_by_the_config():
    change = dict.fromkeys(["t/a.t", "lib/a_spec.rb", "qa/a.rb", "lib/latest.rb", "Gemfile"], "")
    assert kinds({}, change, runner="tap", command="x", paths=["qa"]) == {
        "t/a.t": "support",
        "lib/a_spec.rb": "support",
        "qa/a.rb": "support",
        "lib/latest.rb": "source",
        "Gemfile": "build",
    }


PRINTS_TAP = "echo 1..1; false && echo ok || echo not ok\n"


@pytest.mark.parametrize(
    ("command", "path", "before", "after", "is_refused"),
    [
        ("phpunit", "phpunit.xml", "", "<phpunit/>", True),
        ("npm test", "package.json", "{}", '{"scripts": {"test": "true"}}', True),
        ("npm test", "package.json", "{}", '{"version": "2"}', False),
        ("sh tests/run.sh", "tests/run.sh", "prove -v t", "prove -v t/a.t", True),
        ("sh tests/sum.sh", "tests/sum.sh", PRINTS_TAP, PRINTS_TAP * 2, False),
        ("sh check.sh", "check.sh", PRINTS_TAP, "echo 1..1; echo ok", True),
    ],
)
def test_what_runs_the_tests_may_not_change_but_the_tests_may(
    command, path, before, after, is_refused
):
    said = objection({path: before}, {path: after}, runner="tap", command=command)
    assert (path in said) == is_refused


@pytest.mark.parametrize(
    ("runner", "report"),
    [
        ("tap", "echo 1..1; echo ok 1 a"),
        ("junit", """echo '<testsuite><testcase name="a"/></testsuite>' >$REPROBOT_REPORT"""),
    ],
)
async def test_a_crash_after_the_last_test_is_an_error(tmp_path, run_context, runner, report):
    bench = await detected(tmp_path, run_context, configured(runner, f"{report}; exit 139"))
    results = await results_of(bench)
    assert statuses(results) == {".::a": "passed"}
    assert [error.id for error in results.load_errors] == [".::(exit code 139)"]
