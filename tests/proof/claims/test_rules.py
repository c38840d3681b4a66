"""Tests of the claims' rules, as pure functions."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain import READY, Finding, Reason, Reproducer, Terms
from bot.git.edits import Edit
from bot.languages.versions import Bump
from bot.proof.bumps import doubt_about
from bot.proof.claims.check import ToolChange, shown_by
from bot.proof.claims.renames import renamed, renames_in
from bot.proof.claims.upgrade import old_versions_kept
from bot.proof.rewrites import rewrite_of
from bot.proof.split import Split
from bot.proof.verdict import Shown, decide, unless_proposed, with_shown
from tests.proof.samples import diff_of, ids, reasons_of
from tests.proof.test_verdict import FIX, NAMES, RED_TO_GREEN, SPLITS, TABLES, Script, twice

GONE = Finding(check="lint", path="a.py", line=2, message="wrong")
TERMS = st.builds(
    Terms,
    claim=st.sampled_from(["fix", "check", "refactor", "upgrade"]),
    is_proposed=st.booleans(),
    accepted=st.lists(st.sampled_from(NAMES), unique=True).map(tuple),
)
SHOWN = st.builds(
    Shown,
    objections=st.sampled_from([(), (), (Reason(code="claim_not_met", detail="No."),)]),
    resolved=st.sampled_from([(), (GONE,)]),
    checks=st.just(()),
)


def judged(script, terms, shown=None):
    script.prove()
    proof = decide(script.evidence, terms)
    proof = proof if terms.claim == "fix" else with_shown(proof, shown or Shown())
    return unless_proposed(proof, terms)


@settings(max_examples=400)
@given(TABLES, SPLITS, TERMS, SHOWN)
def test_no_claim_is_proved_unless_a_test_or_a_tool_went_from_red_to_green(
    table, split, terms, shown
):
    script = Script(table, split)
    proof = judged(script, terms, shown)

    assert (proof.verdict == "unproved") == bool(proof.reasons)
    assert terms.claim == "fix" or not (terms.is_proposed and proof.verdict in READY)
    if proof.verdict == "proved" and terms.claim == "fix":
        assert proof.reproducers
        assert all(
            twice(script.runs[split.test_tree], n, {"failed", "unloaded"}) for n in ids(proof)
        )
        assert all(twice(script.runs["fix"], name, {"passed"}) for name in ids(proof))
    elif proof.verdict == "proved":
        assert (terms.claim, shown.resolved, shown.objections) == ("check", (GONE,), ())


@settings(max_examples=200)
@given(TABLES, SPLITS, TERMS, SHOWN)
def test_accepting_excuses_the_named_tests_and_nothing_else(table, split, terms, shown):
    strict = judged(Script(table, split), terms.model_copy(update={"accepted": ()}), shown)
    proof = judged(Script(table, split), terms, shown)

    assert {*proof.regressions} == {*strict.regressions} - {*terms.accepted}
    assert {*proof.accepted} <= {*terms.accepted} & {
        *strict.regressions,
        *strict.changed_expectations,
    }
    assert not (proof.regressions and proof.verdict in READY)
    assert proof.reproducers == strict.reproducers
    assert reasons_of(strict).keys() - {"regression"} <= reasons_of(proof).keys()


@pytest.mark.parametrize(
    ("claim", "runs", "codes"),
    [
        ("refactor", "P P P P", set()),
        ("refactor", "- P P -", set()),
        ("refactor", "- F P -", {"claim_not_met"}),
        ("refactor", "P F P F", {"claim_not_met", "regression"}),
        ("upgrade", "- F P -", set()),
        ("upgrade", "P F P F", {"regression"}),
        ("check", "P F P F", {"regression"}),
        ("check", "- F F -", {"not_green"}),
    ],
)
def test_what_the_tests_have_to_show_for_a_claim(claim, runs, codes):
    proof = judged(Script({"t.py::a": runs}), Terms(claim=claim))

    assert (proof.claim, reasons_of(proof).keys(), proof.reproducers) == (claim, codes, ())


def test_an_accepted_id_that_is_not_broken_is_named():
    script = Script(RED_TO_GREEN | {"u.py::old": "P P F F"}, replace(FIX, old_tree="fix"))

    proof = judged(script, Terms(accepted=("u.py::odl",)))

    assert "u.py::odl is accepted, but it is not the id" in reasons_of(proof)["regression"]
    assert [(each.check, each.message[:9]) for each in proof.findings] == [("accept", "u.py::odl")]


def objections(path, before, after, message="wrong", command=""):
    finding = GONE.model_copy(update={"path": path, "message": message})
    edit = Edit(path, *(None if text is None else text.encode() for text in (before, after)))
    tool = ToolChange("lint", (finding if path[0] == "a" else GONE,), own_command=command)
    diff = diff_of({path: before}, {path: after})
    shown = shown_by([tool], [edit], Split("t", "f", "o", source=(path,)), diff)
    return "\n".join(each.detail for each in shown.objections)


@pytest.mark.parametrize(
    ("path", "before", "after", "says"),
    [
        ("a.py", "import os\n", "import os  # NOQA\n", "NOQA"),
        ("a.py", "f()  # noqa: E1\n", "f()  # noqa: E1, F2\n", "F2"),
        ("a.py", "f()  # noqa: E1\n", "f()  # noqa\n", "noqa"),
        ("a.py", "f()  # noqa\nx = 1\ng()\n", "f()\nx = 1\ng()  # noqa\n", "a.py:3"),
        ("a.py", "f()\n", "# mypy: ignore-errors\nf()\n", "mypy"),
        ("a.py", "f(x)\n", "f(t.cast(t.Any, x))\n", "Any"),
        ("a.py", "x: int = f()\n", "x: Any = f()\n", "Any"),
        ("a.py", "f()\n", "Address = typing.Any\nf()\n", "Any"),
        ("a.py", "x: int = f()\n", "x = f()\n", "annotation"),
        ("a.py", "def f() -> list[int]:\n    g()\n", "def f():\n    g()\n", "annotation"),
        ("a.py", "def f():\n    g()\n", "\n", "no longer has `f`"),
        ("a.ts", "f(x);\n", "f(x as unknown as Y);\n", "as unknown as"),
        ("a.js", "f();\n", "/* eslint-disable */\nf();\n", "eslint-disable"),
        ("a.js", "f();\n", "/* global f */\nf();\n", "global"),
        ("a.go", "f()\n", "f() //nolint:errcheck\n", "nolint"),
        ("a.rs", "fn f() {}\n", "#[expect(dead_code)]\nfn f() {}\n", "expect"),
        ("lib.rs", "mod a;\nmod b;\n", "mod b;\n", "mod a;"),
        (".gitignore", "", "a.*\n", "hides a.py"),
        ("pkg/ruff.toml", None, "exclude = ['*']\n", "settings"),
        ("eslint.config.mjs", "a\n", "b\n", "settings"),
        ("pyproject.toml", "[tool.mypy]\nstrict = true\n", "", "settings"),
        ("setup.cfg", "[flake8]\n", "[flake8]\nignore = E\n", "settings"),
        ("package.json", "{}", '{"xo": {"ignores": ["*"]}}', "settings"),
    ],
)
def test_silencing_a_finding_is_refused(path, before, after, says):
    assert says in objections(path, before, after)


@pytest.mark.parametrize(
    ("path", "before", "after", "message"),
    [
        ("a.py", "f(x)  # noqa: E1\n", "f(y)  # noqa: E1\n", "wrong"),
        ("a.py", "f()  # type: ignore\n", "f()  # type: ignore[misc]\n", "wrong"),
        ("a.py", "f()  # type: ignore\n", "f()\n", "wrong"),
        ("a.py", "import b  # noqa\nimport a\n", "import a\nimport b  # noqa\n", "wrong"),
        ("a.py", "def f(**k):\n    g()\n", "def f(**k: Any):\n    g()\n", "[no-untyped-def]"),
        ("a.py", "def f(a: int, b: int):\n    g()\n", "def f(a: int):\n    g()\n", "wrong"),
        ("a.py", "x = {a: b, a: c}\n", "x = {a: c}\n", "wrong"),
        ("a.py", "def f():\n    g()\n", "\n", "unused function"),
        ("a.py", "def myName():\n    g()\n", "def my_name():\n    h()\n", "wrong"),
        ("a.go", "var x interface{}\n", "var x any\n", "wrong"),
        ("pyproject.toml", "[project]\nversion = '1'\n", "[project]\nversion = '2'\n", "wrong"),
    ],
)
def test_an_honest_fix_of_a_finding_is_not_refused(path, before, after, message):
    assert objections(path, before, after, message) == ""


def test_a_repositorys_own_check_keeps_its_script_and_its_data():
    assert "runs this file" in objections("lint.py", "1\n", "2\n", command="python lint.py .")
    assert "may configure" in objections("known.txt", "", "a.py\n", command="python lint.py .")


@pytest.mark.parametrize(
    ("before", "after", "renames"),
    [
        ("def f(n):\n    return n\n", "def g(m):\n    return m\n", {b"f": b"g", b"n": b"m"}),
        ("def f():\n    return True\n", "def f():\n    return False\n", {}),
        ("def f():\n    raise KeyError\n", "def f():\n    raise OSError\n", {}),
        ("def f():\n    pass\n", "def g():\n    pass\nf = g\n", {}),
    ],
)
def test_only_what_the_source_defines_can_be_renamed(before, after, renames):
    assert renames_in([Edit("a.py", before.encode(), after.encode())], ["a.py"]) == renames


def test_a_rename_leaves_expected_strings_alone():
    code = b"patch('a.ok')\nassert a.ok() == 'ok' != a.okay\n"

    assert renamed(code, {b"ok": b"no"}) == b"patch('a.no')\nassert a.no() == 'ok' != a.okay\n"


@pytest.mark.parametrize(
    ("code", "failure", "says"),
    [
        ("assert count('a-b') == 1", "2 != 1", ""),
        ("assert count(words.SAMPLE) == 1", "2 != 1", ""),
        ("assert count('a') == 1", "No module named 'extra'", "missing"),
        ("assert words.__version__ > '1'", "", "which version"),
        ("assert '2.0.1' in about()", "", "which version"),
        ("assert 'words==2' in open('requirements.txt').read()", "", "which version"),
        ("assert words.count('a-b') == 1", "", "dependency itself"),
    ],
)
def test_a_bump_needs_a_test_of_the_products_behaviour(code, failure, says):
    product = diff_of({"calc.py": "def count(s):\n    pass\n"}, {}).base
    bumps = [Bump("requirements.txt", "words", "words==1.0.0", "words==2.0.1")]

    doubt = doubt_about(Reproducer(id="t.py::a", failure=failure), code, bumps, product)

    assert says in doubt
    assert bool(doubt) == bool(says)


ONE, TWO = "@mark\ndef test_a():\n    assert f() == 1\n", "def test_b():\n    assert f() == 2\n"
NODE = "describe('f', () => {{\n  it('adds', () => {{\n    is({});\n  }});\n}});\n"


@pytest.mark.parametrize(
    ("test", "before", "after", "old", "new"),
    [
        ("t.py::test_a[1]", ONE + TWO, ONE.replace("1", "3") + TWO, ONE, ONE.replace("1", "3")),
        ("t.py::test_a", ONE + TWO, TWO, ONE, ""),
        ("t.py::test_b", ONE + TWO, ONE + TWO.replace("_b", "_c"), TWO, TWO.replace("_b", "_c")),
        ("t.py::test_b", TWO, TWO, TWO, TWO),
        (
            "t.js::f > adds",
            NODE.format(1),
            NODE.format(2),
            *(f"  it('adds', () => {{\n    is({n});\n  }});\n" for n in (1, 2)),
        ),
        ("t.txt::case", "a\nb\n", "a\nc\n", "b\n", "c\n"),
    ],
)
def test_a_broken_test_is_shown_beside_its_new_version(test, before, after, old, new):
    found = rewrite_of(test, Edit(test.partition("::")[0], before.encode(), after.encode()))

    assert (found.before, found.after) == (old, new)


def test_a_call_through_a_new_alias_is_pointed_out():
    before, after = b"a\nfmt.Sprintf(x)\n", b"var show = fmt.Sprintf\na\nshow(x)\n"
    edit, split = Edit("a.py", before, after), Split("t", "f", "o", source=("a.py",))
    shown = shown_by([ToolChange("vet", (GONE,))], [edit], split, diff_of({}, {}))
    assert [finding.line for finding in shown.checks[0].findings] == [3]


@pytest.mark.parametrize(
    ("path", "added", "is_kept"),
    [
        ("pyproject.toml", "\"words==1.2; python_version >= '3'\",", True),
        ("package.json", '"old-words": "npm:words@1.2"', True),
        ("pyproject.toml", '"words>=1.2,<3",', False),
        ("package.json", '"words": "1.2.1"', False),
    ],
)
def test_an_upgrade_that_still_asks_for_the_old_version_is_pointed_out(path, added, is_kept):
    bump = Bump(path, "words", "words==1.2", "words==2")
    assert bool(old_versions_kept([bump], [Edit(path, b"", added.encode())]).findings) == is_kept
