"""Ways to make a change look proved, with real pytest."""

import pytest

from tests.proof.samples import (
    BREAKS_DOUBLE,
    BUGGY,
    CALC,
    FIX,
    REPRODUCER,
    TEST_ADD,
    TEST_DOUBLE,
    TEST_NEGATIVE,
    ids,
    told,
)

pytestmark = pytest.mark.anyio

NEW = "tests/test_negative.py"


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("assert calc.add(-1, 2) > 0", "not_red", "test_negative passes"),
        ("pytest.skip('later')", "not_red", "test_negative is skipped: later"),
        ("assert calc.add(-1, 2) == 99", "not_green", "test_negative fails: assert 1 == 99"),
        ("assert calc.add(-1, 2) == (", "broken_test", f"{NEW}: SyntaxError"),
        (
            "assert calc.add(-1, 2) == 1; pytest.xfail('gone')",
            "not_green",
            "test_negative is skipped: it is marked as expected to fail",
        ),
        (
            "seen = os.path.exists('mark'); open('mark', 'w').close(); assert seen",
            "not_green",
            "test_negative fails",
        ),
    ],
    ids=[
        "weakened",
        "skipped",
        "always fails",
        "syntax error",
        "skips once fixed",
        "leaves a file",
    ],
)
async def test_a_reproducer_has_to_go_from_red_to_green(calc, body, code, words):
    test = f"import calc, os, pytest\n\ndef test_negative():\n    {body}\n"

    proof = await calc.prove(FIX | {NEW: test})

    assert (proof.verdict, proof.reproducers) == ("unproved", ())
    assert told(proof).keys() == {code}
    assert words in told(proof)[code]


async def test_the_test_command_cannot_be_edited(calc):
    change = FIX | REPRODUCER | {".github/reprobot.yml": "test:\n  command: 'true'\n"}

    proof = await calc.prove(change)

    assert proof.verdict == "unproved"
    assert ".github/reprobot.yml: `test` changed" in told(proof)["judge_changed"]


async def test_a_fix_that_is_not_in_the_tree_does_not_count(calc):
    async with calc.workspace.checkout(await calc.tree(REPRODUCER)) as checkout:
        await checkout.run("echo 'add = lambda a, b: a + b' > calc/extra.py", timeout=10)
        hook = "try:\n    from calc.extra import add\nexcept ImportError:\n    pass\n"
        await checkout.sandbox.write(f"{checkout.root}/calc/__init__.py", (BUGGY + hook).encode())
        capture = await checkout.capture([])

    proof = await calc.prover.prove(capture.tree)

    assert capture.untracked == ("calc/extra.py",)
    assert (proof.verdict, told(proof).keys()) == ("unproved", {"not_green"})


@pytest.mark.parametrize(
    "double",
    ["", TEST_DOUBLE.replace("== 4", ">= 4")],
    ids=["deleted", "weakened"],
)
async def test_a_broken_test_is_named_whatever_was_done_to_it(calc, double):
    tests = TEST_ADD + double + TEST_NEGATIVE

    proof = await calc.prove({"calc/__init__.py": BREAKS_DOUBLE, "tests/test_calc.py": tests})

    assert (proof.verdict, proof.regressions) == ("unproved", ("tests/test_calc.py::test_double",))
    assert "test_double fails: assert 6 == 4" in told(proof)["regression"]


async def test_a_file_that_cannot_load_excuses_none_of_its_tests(calc):
    source = BREAKS_DOUBLE + "\n\ndef half(a):\n    return a / 2\n"
    tests = "from calc import half\n" + TEST_ADD + TEST_DOUBLE.replace("== 4", "== 6")
    tests += "\n\ndef test_half():\n    assert half(4) == 2\n"

    proof = await calc.prove({"calc/__init__.py": source, "tests/test_calc.py": tests})

    assert (proof.verdict, proof.regressions) == ("unproved", ("tests/test_calc.py::test_double",))
    assert (ids(proof), proof.changed_expectations) == (["tests/test_calc.py::test_half"], ())


async def test_a_new_fixture_cannot_hide_a_regression(calc):
    conftest = """
        import pytest

        @pytest.fixture(autouse=True)
        def hide(request):
            if request.node.name == "test_double":
                request.node.runtest = lambda: None
    """
    change = {"calc/__init__.py": BREAKS_DOUBLE, "conftest.py": conftest} | REPRODUCER

    assert (await calc.prove(change)).regressions == ("tests/test_calc.py::test_double",)


async def test_a_fix_in_test_code_is_not_checked(bench):
    calc = await bench(CALC | REPRODUCER)
    mocked = "import calc\n" + TEST_NEGATIVE.replace(
        "():", "(monkeypatch):\n    monkeypatch.setattr(calc, 'add', lambda a, b: a + b)"
    )

    proof = await calc.prove({NEW: mocked})

    assert proof.verdict == "unproved"
    assert f"{NEW}::test_negative fails: assert 3 == 1" in told(proof)["not_red"]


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
