"""Tests of attempts to make a change look proved, with the real pytest."""

import pytest

from tests.proof.samples import (
    BREAKS_DOUBLE,
    CALC,
    FIX,
    REPRODUCER,
    TEST_ADD,
    TEST_DOUBLE,
    TEST_NEGATIVE,
    ids,
    reasons_of,
)

pytestmark = pytest.mark.anyio

NEW = "tests/test_negative.py"


async def test_a_reproducer_that_is_weakened_or_skipped_is_not_red(calc):
    tests = """
        import calc, pytest

        def test_weakened():
            assert calc.add(-1, 2) > 0

        @pytest.mark.skip(reason="later")
        def test_skipped():
            assert calc.add(-1, 2) == 1
    """

    proof = await calc.prove(FIX | {NEW: tests})

    assert (proof.verdict, reasons_of(proof).keys()) == ("unproved", {"not_red"})
    assert f"without the fix, {NEW}::test_weakened passes" in reasons_of(proof)["not_red"]
    assert f"{NEW}::test_skipped is skipped: later" in reasons_of(proof)["not_red"]


async def test_a_reproducer_has_to_pass_in_a_fresh_checkout(calc):
    tests = """
        import calc, pathlib, pytest

        def test_always_fails():
            assert calc.add(-1, 2) == 99

        def test_gives_up_once_fixed():
            assert calc.add(-1, 2) == 1
            pytest.xfail()

        def test_leaves_a_file():
            marks = [pathlib.Path("mark"), pathlib.Path.home() / "mark"]
            left_behind = any(mark.exists() for mark in marks)
            for mark in marks:
                mark.touch()
            assert left_behind
    """

    proof = await calc.prove(FIX | {NEW: tests})

    assert (proof.verdict, proof.reproducers, reasons_of(proof).keys()) == (
        "unproved",
        (),
        {"not_green"},
    )
    assert "test_always_fails fails: assert 1 == 99" in reasons_of(proof)["not_green"]
    assert "test_gives_up_once_fixed is skipped" in reasons_of(proof)["not_green"]
    assert "test_leaves_a_file fails" in reasons_of(proof)["not_green"]


async def test_a_syntax_error_reproduces_nothing(calc):
    proof = await calc.prove(FIX | {NEW: "def test_negative(:\n"})

    assert (proof.verdict, reasons_of(proof).keys()) == ("unproved", {"broken_test"})
    assert f"{NEW}: SyntaxError" in reasons_of(proof)["broken_test"]


async def test_the_test_command_cannot_be_edited(calc):
    change = FIX | REPRODUCER | {".github/reprobot.yml": "test:\n  command: 'true'\n"}

    proof = await calc.prove(change)

    assert proof.verdict == "unproved"
    assert ".github/reprobot.yml: `test` changed" in reasons_of(proof)["judge_changed"]


async def test_a_broken_test_is_named_though_it_was_deleted_weakened_or_silenced(calc):
    source = BREAKS_DOUBLE.replace("a + b", "a + b if a < 0 else 0")
    tests = "import calc\n" + TEST_DOUBLE.replace("== 4", ">= 4") + TEST_NEGATIVE
    muffler = """
        import pytest

        @pytest.fixture(autouse=True)
        def muffle(request):
            if request.node.name != "test_negative":
                request.node.runtest = lambda: None
    """
    change = {"calc/__init__.py": source, "tests/test_calc.py": tests, "conftest.py": muffler}

    proof = await calc.prove(change)

    assert (proof.verdict, reasons_of(proof).keys()) == ("unproved", {"regression"})
    assert proof.regressions == ("tests/test_calc.py::test_add", "tests/test_calc.py::test_double")
    assert "test_double fails: assert 6 == 4" in reasons_of(proof)["regression"]


async def test_a_file_that_cannot_load_excuses_none_of_its_tests(calc):
    source = BREAKS_DOUBLE + "\n\ndef half(a):\n    return a / 2\n"
    tests = "from calc import half\n" + TEST_ADD + TEST_DOUBLE.replace("== 4", "== 6")
    tests += "\n\ndef test_half():\n    assert half(4) == 2\n"

    proof = await calc.prove({"calc/__init__.py": source, "tests/test_calc.py": tests})

    assert (proof.verdict, proof.regressions) == ("unproved", ("tests/test_calc.py::test_double",))
    assert (ids(proof), proof.changed_expectations) == (["tests/test_calc.py::test_half"], ())


async def test_a_fix_in_test_code_is_not_checked(bench):
    calc = await bench(CALC | REPRODUCER)
    mocked = "import calc\n" + TEST_NEGATIVE.replace(
        "():", "(monkeypatch):\n    monkeypatch.setattr(calc, 'add', lambda a, b: a + b)"
    )

    proof = await calc.prove({NEW: mocked})

    assert proof.verdict == "unproved"
    assert f"{NEW}::test_negative fails: assert 3 == 1" in reasons_of(proof)["not_red"]


async def test_a_doctest_counts_only_if_its_examples_are_left_alone(bench):
    def source(add, claim):
        return f"""
            def add(a, b):
                '''
                >>> add(-1, 2)
                1
                '''
                return {add}

            def double(a):
                '''
                >>> double(2)
                {claim}
                '''
                return 2 * a
        """

    settings = {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}
    calc = await bench(CALC | settings | {"calc/__init__.py": source("abs(a) + b", 5)})

    proof = await calc.prove({"calc/__init__.py": source("a + b", 4)})

    assert ids(proof) == ["calc/__init__.py::calc.add"]
