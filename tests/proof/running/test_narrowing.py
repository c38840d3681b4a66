"""Tests that running only the changed test files gives the proof that whole suites give."""

import pytest

from bot.config import Suite
from bot.languages.python.additions import added_code
from bot.languages.runners import runners_for
from bot.proof import Prover
from bot.proof.running.narrowing import narrowing_for
from bot.proof.split import Split, classify
from bot.redaction import Redactor
from bot.workspace import Recipe
from tests import calc as project
from tests.calc import method, module_with
from tests.proof.samples import CALC, TEST_NEGATIVE, diff_of

pytestmark = pytest.mark.anyio

A, B = "tests/test_a.py", "tests/test_b.py"
SOURCE = project.SOURCE.replace("a * 2", "a * STATE[0]") + "\n\nSTATE = [2]\n"
FIXED = SOURCE.replace("a - b", "a + b")
BASE = {
    "calc.py": SOURCE,
    A: module_with("test_zero", "assert calc.add(1, 0) == 1"),
    B: module_with("test_double", "assert calc.double(2) == 4"),
}
RED = method("test_add", "assert calc.add(1, 2) == 3")
UNITTEST = Suite(runner="unittest", command=project.UNITTEST)


def narrowing(base, change, runner="pytest", has_services=False):
    runners = runners_for(Recipe(suites=(Suite(runner=runner),)), Redactor())
    diff = diff_of(base, change)
    kinds = classify(diff, runners, diff.base)
    tests = tuple(path for path, kind in kinds.items() if kind in ("module", "support"))
    modules = tuple(path for path in tests if kinds[path] == "module" and path in diff.fix)
    split = Split("test", "fix", "old", tests=tests, modules=modules)
    found = narrowing_for(split, diff, kinds, runners, diff.base, has_services)
    return found and (found.reach and sorted(found.reach), sorted(found.files))


EDITED = {"tests/test_calc.py": CALC["tests/test_calc.py"] + TEST_NEGATIVE}


@pytest.mark.parametrize(
    ("base", "change"),
    [
        ({}, {"tests/conftest.py": "A = 1\n"}),
        ({}, {"tests/data.json": "{}"}),
        ({"tests/test_other.py": "from tests.test_calc import *\n"}, {}),
        ({"tests/helper.py": "import test_calc\n"}, {}),
    ],
    ids=["conftest", "data", "imported by a test", "imported by a helper"],
)
def test_shared_test_code_runs_everything(base, change):
    assert narrowing(CALC, EDITED) == ([*EDITED], [*EDITED])
    assert narrowing(CALC | base, EDITED | change) is None


@pytest.mark.parametrize(
    ("other", "code", "is_imported"),
    [
        ("test/b.js", "require('./parse')", True),
        ("browser/all.js", "import '../test/parse.js'", True),
        ("test/b.js", "parse(require('../lib/parse'))", False),
        ("lib/index.js", "require('./parse')", False),
        ("lib/index.js", "require('../src/test/parse')", False),
    ],
)
def test_a_test_file_named_by_a_common_word_counts_only_in_an_import(other, code, is_imported):
    found = narrowing({"test/parse.js": "", other: code}, {"test/parse.js": "it()"}, "mocha")

    assert (found is None) == is_imported


@pytest.mark.parametrize(
    ("runner", "path", "code", "settings", "reach"),
    [
        ("pytest", "tests/test_n.py", "def test_a(): pass", "", ["tests/test_n.py"]),
        ("pytest", "tests/test_n.py", "import os\ndef test_a(): os.a = 1", "", None),
        ("pytest", "tests/test_n.py", "def test_a(p): p.write_text('')", "", None),
        ("jest", "a.test.js", "it()", "", ["a.test.js"]),
        ("jest", "a.test.js", "fs.writeFileSync('a.js', '')", "", None),
        ("jest", "a.test.js", "await fsp.rm('a.js', {})", "", None),
        ("vitest", "a.test.js", "store.removeItem(); out.write()", "", ["a.test.js"]),
        ("vitest", "a.test.js", "it()", "test: { isolate: false }", None),
        ("vitest", "tests/any-name.ts", "describe('a', () => {})", "", ["tests/any-name.ts"]),
        ("mocha", "test/a.js", "it()", "", None),
        ("go", "pkg/a_test.go", "package a", "", ["pkg"]),
        ("cargo", "tests/a.rs", "#[test]\nfn a() {}", "", ["tests/a.rs"]),
    ],
)
def test_how_far_an_edit_reaches(runner, path, code, settings, reach):
    base = {"vite.config.ts": settings, "Cargo.toml": "[package]"}

    assert narrowing(base, {path: code}, runner) == (reach, [path])


@pytest.mark.parametrize(
    ("body", "may_leak"),
    [
        ("calc.reset()", True),
        ("await calc.reset()", True),
        ("with pytest.raises(E): calc.add(); calc.reset()", True),
        ("with pytest.raises(E): calc.add()", False),
        ("assert calc.add(1, 2) == 3", False),
        ("calc.testing.assert_close(1, 1)", False),
        ("own = calc.Sum(); own.add(1); pytest.skip()", False),
    ],
)
def test_a_call_that_is_made_for_its_effect_may_reach_any_test(body, may_leak):
    reach, _ = narrowing({}, {A: f"import calc, pytest\nasync def test_a():\n    {body}\n"})

    assert reach == (None if may_leak else [A])


def test_any_edit_may_reach_any_test_through_a_service():
    assert narrowing(CALC, EDITED, has_services=True) == (None, [*EDITED])


OLD = "import a\nclass T:\n    def test_a(self):\n        check(1)\n"


@pytest.mark.parametrize(
    ("after", "added"),
    [
        (OLD + "        check(2)\n", b"import a\ncheck(2)"),
        (
            "import b\n" + OLD + "    def test_b(s): 2\n",
            b"import b\nimport a\ndef test_b(s):\n    2",
        ),
        (OLD.replace("    def", "    @mark.parametrize('a', [1])\n    def"), b"import a"),
        (OLD + "CASES = 1\n", b"import a\nCASES = 1"),
        (OLD.replace("check(1)", "check(2)"), None),
        (OLD.replace("check(1)", "reset(); check(1)"), None),
        (OLD.replace("    def", "    @patch('a')\n    def"), None),
        (OLD + "    def test_a(self): pass\n", None),
        (OLD + "    def setUp(self): reset()\n", None),
        (OLD + "def check(a): pass\n", None),
        (OLD + "@fixture(autouse=True)\ndef clean(): reset()\n", None),
        (OLD + "reset()\n", None),
        ("", None),
        ("def (", None),
    ],
)
def test_only_an_edit_that_keeps_the_old_tests_counts_as_adding(after, added):
    assert added_code(OLD.encode(), after.encode()) == added


async def test_the_whole_suite_runs_once_with_the_change_and_reproduce_is_reused(bench):
    calc = await bench(BASE, suites=[UNITTEST])
    await calc.reproduce({A: BASE[A] + RED}, [f"{A}::Test::test_add"])

    proof = await calc.prove({A: BASE[A] + RED, "calc.py": FIXED})

    assert (proof.verdict, proof.still_passing) == ("proved", 2)
    assert calc.purposes == [
        "tests on base",
        "chosen tests without the fix",
        "tests with the change",
        "chosen tests from base, with the change",
        "chosen tests with the change, again",
        "chosen tests without the fix, again",
        "tests with probes",
    ]


BREAKS = FIXED.replace("[2]", "[3]")
LEAKS = FIXED.replace("return a + b", "STATE[0] = 3\n    return a + b")
BOTH_WAYS = {
    "a new test's leak hides a regression in another file": (
        {A: BASE[A] + RED + "        calc.STATE[0] = 2\n", "calc.py": BREAKS},
        {"regression"},
    ),
    "a new test's call hides a regression in another file": (
        {A: BASE[A] + RED + "        calc.STATE.insert(0, 2)\n", "calc.py": BREAKS},
        {"regression"},
    ),
    "a new test's call hides a regression in its own file": (
        {
            B: BASE[B] + RED + "        calc.STATE.insert(0, 2)\n",
            "calc.py": BREAKS,
        },
        {"regression"},
    ),
    "a new test's leak breaks another file": (
        {A: BASE[A] + RED + "        calc.STATE.clear()\n", "calc.py": FIXED},
        {"not_green"},
    ),
    "a test that the fix breaks only after others is deleted": (
        {B: module_with("test_add", "assert calc.add(1, 2) == 3"), "calc.py": LEAKS},
        {"regression"},
    ),
    "a test that the fix breaks only after others is made to reset the state": (
        {B: BASE[B].replace("assert", "calc.STATE.insert(0, 2); assert") + RED, "calc.py": LEAKS},
        {"regression"},
    ),
    "a test passes only after others, with or without the fix": (
        {
            B: BASE[B] + method("test_z", "import sys", "assert 'test_a' in sys.modules"),
            "calc.py": FIXED,
        },
        {"not_red"},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("change", "codes"), BOTH_WAYS.values(), ids=BOTH_WAYS)
async def test_shared_state_gives_the_same_proof_both_ways(bench, monkeypatch, change, codes):
    calc = await bench(BASE, suites=[UNITTEST])

    narrowed = await calc.prove(change)
    monkeypatch.setattr("bot.proof.prover.narrowing_for", lambda *_: None)
    whole = await Prover(calc.workspace).prove(await calc.tree(change))

    assert narrowed == whole
    assert {reason.code for reason in narrowed.reasons} == codes


@pytest.mark.slow
async def test_a_flaky_failure_on_base_does_not_excuse_a_test_that_the_fix_breaks(bench, tmp_path):
    fails_once = f"__import__('os').path.exists({str(tmp_path / 'later')!r})"
    flaky = module_with("test_double", f"assert calc.double(2) == 4 and {fails_once}")
    calc = await bench(BASE | {B: flaky}, suites=[UNITTEST])
    await calc.prover.check_base()
    (tmp_path / "later").touch()

    proof = await calc.prove({A: BASE[A] + RED, "calc.py": BREAKS})

    assert [reason.code for reason in proof.reasons] == ["not_green"]
    assert "test_double fails" in proof.reasons[0].detail


@pytest.mark.slow
@pytest.mark.parametrize(("times", "codes"), [(1, set()), (99, {"not_green", "regression"})])
async def test_an_old_file_that_fails_to_load_only_once_is_flaky(bench, tmp_path, times, codes):
    log = tmp_path / "loads"
    fails = (
        f"if calc.add(1, 2) == 3:\n    print(file=open({str(log)!r}, 'a'), flush=True)\n"
        f"    assert len(open({str(log)!r}).read()) > {times}\n"
    )
    calc = await bench(BASE | {B: BASE[B] + fails}, suites=[UNITTEST])

    proof = await calc.prove({A: BASE[A] + RED, "calc.py": FIXED})

    assert {reason.code for reason in proof.reasons} == codes
    assert (B in proof.flaky) == (not codes)
