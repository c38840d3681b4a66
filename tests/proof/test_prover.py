"""Tests of proving honest changes, with the real pytest."""

from contextlib import nullcontext

import pytest

from bot.config import Suite
from bot.proof import BrokenBase, TimeLimits
from tests import calc as project
from tests.calc import PYTEST
from tests.proof.samples import (
    BREAKS_DOUBLE,
    BUGGY,
    CALC,
    FIX,
    FIXED,
    REPRODUCER,
    TEST_ADD,
    TEST_DOUBLE,
    ids,
    reasons_of,
)

pytestmark = pytest.mark.anyio


async def test_a_fix_is_proved_with_the_fewest_runs_and_none_is_repeated_after_a_refusal(bench):
    calc = await bench(CALC | {"tests/test_old.py": "def test_old():\n    assert 0\n"})
    await calc.prover.check_base()
    assert calc.prover.already_failing == ("tests/test_old.py::test_old",)

    proof = await calc.prove(FIX | REPRODUCER)

    assert (proof.verdict, proof.reasons, proof.still_passing) == ("proved", (), 2)
    (reproducer,) = proof.reproducers
    assert reproducer.id == "tests/test_negative.py::test_negative"
    assert reproducer.failure.startswith("assert 3 == 1")
    assert reproducer.failure.endswith("at tests/test_negative.py:5")
    assert proof.already_failing == ("tests/test_old.py::test_old",)
    assert proof.command == f"{PYTEST} tests/test_negative.py::test_negative"
    assert calc.purposes == [
        "tests on base",
        "tests with the change",
        "chosen tests without the fix",
        "chosen tests without the fix, again",
        "chosen tests with the change, again",
        "tests with probes",
    ]

    assert await calc.prove(FIX | REPRODUCER) == proof
    await calc.prove({"calc/__init__.py": FIXED + "# mended\n"} | REPRODUCER)
    assert calc.purposes[6:] == [
        "tests with the change",
        "chosen tests with the change, again",
        "tests with probes",
    ]


async def test_a_feature_is_proved_by_new_tests_that_cannot_load_without_it(calc):
    tests = "import pytest\nfrom calc import half\n" + TEST_ADD + TEST_DOUBLE
    tests += "\n\n@pytest.mark.slow\ndef test_half():\n    assert half(4) == 2\n"
    settings = CALC["pyproject.toml"].replace('"1"', '"2"') + 'markers = ["slow"]\n'
    change = {
        "calc/__init__.py": BUGGY + "\n\ndef half(a):\n    return a / 2\n",
        "tests/test_calc.py": tests,
        "pyproject.toml": settings,
    }

    proof = await calc.prove(change)

    assert (proof.verdict, ids(proof)) == ("proved", ["tests/test_calc.py::test_half"])
    assert proof.reproducers[0].by_load_error
    assert "cannot import name 'half'" in proof.reproducers[0].failure
    split = await calc.prover.split(await calc.tree(change))
    registered = await calc.workspace.mirror.read(split.test_tree, "pyproject.toml")
    assert registered.decode() == settings.replace('"2"', '"1"')


async def test_a_changed_expectation_is_excused_and_a_dropped_case_is_not(bench):
    def cases(*pairs):
        return f"""
            import calc, pytest

            @pytest.mark.parametrize("a, expected", {list(pairs)})
            def test_add(a, expected):
                assert calc.add(a, 0) == expected
        """

    calc = await bench(CALC | {"tests/test_calc.py": cases((1, 1), (-1, 1), (-2, 2))})

    proof = await calc.prove(FIX | {"tests/test_calc.py": cases((1, 1), (-1, -1), (-3, -3))})

    assert proof.changed_expectations == ("tests/test_calc.py::test_add[-1-1]",)
    assert proof.regressions == ("tests/test_calc.py::test_add[-2-2]",)
    assert reasons_of(proof).keys() == {"regression"}


async def test_tests_alone_are_checked(calc):
    proof = await calc.prove({"tests/test_more.py": TEST_ADD})

    assert (proof.verdict, proof.new_passing) == ("checked", ("tests/test_more.py::test_add",))


async def test_docs_alone_are_checked(calc):
    proof = await calc.prove({"README.md": "# Calc\n"})

    assert (proof.verdict, proof.still_passing) == ("checked", 2)


async def test_source_alone_is_not_red_and_what_it_breaks_is_named(calc):
    proof = await calc.prove({"calc/__init__.py": BREAKS_DOUBLE})

    assert "calc/__init__.py, and to no test" in reasons_of(proof)["not_red"]
    assert "tests/test_calc.py::test_double fails: assert 6 == 4" in reasons_of(proof)["regression"]
    assert reasons_of(proof).keys() == {"not_red", "regression"}


async def test_no_change_is_not_proved(calc):
    proof = await calc.prove({})

    assert (proof.verdict, reasons_of(proof)) == (
        "unproved",
        {"not_red": "Nothing has changed from base."},
    )


async def test_a_reproducer_that_needs_other_tests_is_settled_by_the_whole_suite(calc):
    tests = """
        import calc, sys

        def test_needs():
            assert calc.add(-1, 0) == -1 or "test_calc" not in sys.modules
    """

    proof = await calc.prove(FIX | {"tests/test_needs.py": tests})

    assert (proof.verdict, ids(proof)) == ("proved", ["tests/test_needs.py::test_needs"])
    assert proof.flaky == ()


async def test_every_tree_is_built_and_each_suite_runs_in_its_own_folder(bench):
    test = "import built\n\ndef test_value():\n    assert built.VALUE == 2\n"
    calc = await bench(
        {
            "a/value.in": "VALUE = 1\n",
            "a/tests/test_a.py": test,
            "b/test_b.py": "def test_b(): ...\n",
        },
        build=("cp a/value.in a/built.py",),
        suites=[Suite(runner="pytest", command=PYTEST, path=path) for path in "ab"],
    )

    proof = await calc.prove({"a/value.in": "VALUE = 2\n"})

    assert (proof.verdict, ids(proof)) == ("proved", ["a/tests/test_a.py::test_value"])
    assert (proof.already_failing, proof.still_passing) == ((), 1)
    assert proof.command == f"(cd a && {PYTEST} tests/test_a.py::test_value)"
    broken = await calc.prove({"a/value.in": None})
    assert (
        "with the change gave no result: the build, or a service, exited with 1"
        in reasons_of(broken)["no_result"]
    )


@pytest.mark.parametrize(
    ("files", "command", "cause"),
    [
        ({"conftest.py": "import absent\n"}, PYTEST, "No module named 'absent'"),
        ({}, f"{PYTEST} -k nothing", "runs no test in tests/test_calc.py"),
        ({}, f"{PYTEST} nowhere", "file or directory not found: nowhere"),
        ({}, "echo 2 passed", "exited with 0 and pytest wrote no report"),
        ({}, "sleep 60", "ran out of time"),
    ],
    ids=["load error", "nothing selected", "usage error", "no report", "hang"],
)
async def test_a_base_on_which_nothing_passes_is_refused_with_the_cause(
    bench, files, command, cause
):
    limits = TimeLimits(suite=0.2) if "sleep" in command else None
    calc = await bench(CALC | files, suites=[Suite(command=command)], limits=limits)

    with pytest.raises(BrokenBase, match=cause) as refusal:
        await calc.prover.check_base()

    assert refusal.value.code == "broken_base"


@pytest.mark.parametrize(
    ("test", "runs", "is_accepted"),
    [
        ("import absent\n" + project.NEW_TEST, 1, False),
        ("import os\nos._exit(0)\n" + project.NEW_TEST, 1, False),
        (project.module_with("test_never", "assert False"), 2, False),
        (project.NEW_TEST, 2, True),
        ("from calc import half\n" + project.NEW_TEST, 2, True),
    ],
    ids=["load error", "no report", "still fails", "fixed", "name supplied"],
)
async def test_a_broken_base_stops_a_proof_at_once_unless_the_change_may_repair_it(
    bench, test, runs, is_accepted
):
    files = {"calc.py": project.SOURCE, "tests/test_only.py": test}
    calc = await bench(files, suites=[Suite(runner="unittest", command=project.UNITTEST)])
    tree = await calc.tree({"calc.py": project.SOURCE.replace("a - b", "a + b") + "half = 1\n"})
    with pytest.raises(BrokenBase):
        await calc.prover.check_base()

    with nullcontext() if is_accepted else pytest.raises(BrokenBase):
        await calc.prover.check_base_for(tree)

    assert calc.purposes == ["tests on base", "tests with the change"][:runs]


async def test_a_long_suite_shows_its_latest_line_with_secrets_masked(bench, monkeypatch, tmp_path):
    monkeypatch.setattr("bot.workspace.progress.EVERY_SECONDS", 0.02)
    seen, shown = tmp_path / "seen", []
    command = f"echo first; echo 40% not-for-show; until test -e {seen}; do sleep 0.01; done"
    calc = await bench(CALC, suites=[Suite(runner="tap", command=f"{command}; echo 1..0")])

    def show(purpose, _, line):
        if "40%" in line:
            shown.append((purpose, line))
            seen.touch()

    calc.workspace.redact.add(["not-for-show"])
    calc.workspace.run_context.on_progress = show
    await calc.prover.passing_on_base()

    assert shown[0] == ("tests on base", "40% [redacted]")


async def test_a_repository_may_have_no_tests_yet(bench):
    calc = await bench({"calc/__init__.py": BUGGY})

    await calc.prover.check_base()

    assert ids(await calc.reproduce(REPRODUCER)) == ["tests/test_negative.py::test_negative"]


async def test_reproduce_runs_only_the_changed_file_and_leaves_the_fix_out(calc):
    await calc.prover.check_base()
    before = len(calc.purposes)

    red = await calc.reproduce(FIX | REPRODUCER)

    assert (red.reasons, ids(red)) == ((), ["tests/test_negative.py::test_negative"])
    assert "assert 3 == 1" in red.reproducers[0].failure
    assert calc.purposes[before:] == ["chosen tests without the fix"]


async def test_reproduce_runs_the_whole_suite_when_only_data_changed(bench):
    test = """
        import calc, pathlib

        def test_table():
            for a in pathlib.Path("tests/inputs.txt").read_text().split():
                assert calc.add(int(a), 0) == int(a)
    """
    calc = await bench(CALC | {"tests/test_table.py": test, "tests/inputs.txt": "1"})

    assert ids(await calc.reproduce({"tests/inputs.txt": "1 -1"})) == [
        "tests/test_table.py::test_table"
    ]


async def test_reproduce_refuses_without_running_anything_when_it_can(calc):
    before = len(calc.purposes)

    assert "calc/__init__.py is not test code" in reasons_of(await calc.reproduce(FIX))["not_red"]
    assert "judge_changed" in reasons_of(await calc.reproduce(REPRODUCER | {"pytest.ini": ""}))
    assert len(calc.purposes) == before
