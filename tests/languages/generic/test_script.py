"""Tests of a repository with no test suite, where a script serves as the test."""

import pytest

from bot import report
from bot.domain import Outcome
from bot.languages.base.results import TimeLimits
from bot.report.wording import BY_SCRIPT
from tests import calc
from tests.proof.detected import detected, results_of, statuses
from tests.proof.samples import Special, ids, objection
from tests.timing import with_enough_time

pytestmark = pytest.mark.anyio

SUM = """
    #include <numeric>
    #include <vector>

    long long sum_array(const std::vector<long long>& v) {
      return std::accumulate(v.begin(), v.end(), 0);
    }
"""
MAIN = """
    #include <cstdio>
    #include <vector>

    long long sum_array(const std::vector<long long>& v);

    int main() {
      long long sum = sum_array({1000000000LL, 1500000000LL, 2000000000LL});
      std::printf("expected 4500000000, got %lld\\n", sum);
      return sum != 4500000000LL;
    }
"""
LISTS = "cmake_minimum_required(VERSION 3.21)\nproject(sum CXX)\nadd_library(sum sum.cpp)\n"


@pytest.mark.runners
@pytest.mark.parametrize(
    ("files", "library"),
    [({}, "sum.cpp"), ({"CMakeLists.txt": LISTS}, "build/libsum.a")],
    ids=["bare", "cmake"],
)
async def test_an_overflowing_accumulator_in_cpp_is_proved_fixed(
    tmp_path, run_context, files, library
):
    bench = await detected(tmp_path, run_context, {"sum.cpp": SUM} | files)
    script = f'out=$(mktemp); c++ -o "$out" reproduce/overflow.cpp {library} && "$out"\n'
    reproducer = {"reproduce/overflow.cpp": MAIN, "reproduce/overflow.sh": script}

    proof = await bench.prove(reproducer | {"sum.cpp": SUM.replace("0);", "0LL);")})

    assert (proof.verdict, proof.by_script) == ("proved", True)
    assert ids(proof) == ["reproduce/overflow.sh::overflow"]
    assert "expected 4500000000, got 205032704" in proof.reproducers[0].failure
    wrong = await bench.prove(reproducer | {"sum.cpp": SUM.replace("0);", "0U);")})
    assert [reason.code for reason in wrong.reasons] == ["not_green"]


async def test_a_script_gives_a_proof_that_the_pull_request_calls_weaker(tmp_path, run_context):
    bench = await detected(tmp_path, run_context, {"sum.sh": "echo $(($1 - $2))\n"})
    script = {"reproduce/it's two.sh": '[ "$(sh sum.sh 1 1)" = 2 ]\n'}

    proof = await bench.prove(script | {"sum.sh": "echo $(($1 + $2))\n"})

    assert (proof.verdict, ids(proof)) == ("proved", ["reproduce/it's two.sh::it's two"])
    assert proof.command == "bash 'reproduce/it'\"'\"'s two.sh'"
    outcome = Outcome(kind="proved", proof=proof)
    text = report.description(
        calc.TASK, outcome, [report.Round(run_context.journal.events)], redact=run_context.redact
    )
    assert BY_SCRIPT in text.body


async def test_a_script_that_is_itself_broken_is_neither_red_nor_green(tmp_path, run_context):
    bench = await detected(tmp_path, run_context, {"sum.sh": ""})
    scripts = {
        "hangs": "sleep 60",
        "skips": "exit 77",
        "typo": "if true; then",
        "red": "no-such-command || exit 1",
        "green": "! no-such-command",
    }
    change = {f"reproduce/{name}.sh": text for name, text in scripts.items()}

    async def check(seconds):
        results = await results_of(bench, change, limits=TimeLimits(test=seconds))

        assert statuses(results) == {
            "reproduce/hangs.sh::hangs": "failed",
            "reproduce/skips.sh::skips": "skipped",
        }
        assert results.tests["reproduce/hangs.sh::hangs"].message == f"Timed out after {seconds} s."
        assert {error.file: error.cause for error in results.load_errors} == {
            "reproduce/typo.sh": "syntax",
            "reproduce/red.sh": "other",
            "reproduce/green.sh": "other",
        }

    await with_enough_time(check, 1)


def test_a_script_may_not_be_a_link_to_the_source():
    link = {"reproduce/a.sh": Special("120000", "../sum.sh")}
    assert "is a link" in objection({}, link, runner="script")
