"""Tests of the gates on made-up results. Each run of a test on a tree is one letter."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.languages.base.results import LoadError, Result, Results
from bot.proof.evidence import Comparison, Evidence, FirstPass
from bot.proof.red import decide_red
from bot.proof.split import Split
from bot.proof.verdict import decide
from tests.proof.samples import ids, reasons_of

FIX = Split("test", "fix", "old", tests=("t.py",), source=("calc.py",), modules=("t.py",))
TESTS_ONLY = Split("fix", "fix", "base", tests=("t.py",), modules=("t.py",))
STATUSES = {"P": "passed", "F": "failed", "S": "skipped"}
CAUSES = {"N": "missing_name", "X": "syntax", "E": "other"}
RED_TO_GREEN = {"t.py::new": "- F P -"}


def results(letters):
    """Build one run's results from a letter for each test.

    `-` is absent. `t.py::a#1` is the case `t.py::a` under an id that has shifted.
    """
    tests, errors = [], []
    for name, letter in letters.items():
        file = name.partition("::")[0]
        if letter in STATUSES:
            tests.append(Result(name, STATUSES[letter], file, name.partition("#")[0], "because"))
        elif letter in CAUSES:
            errors.append(LoadError(file, f"{file}::", file, CAUSES[letter], "no such name"))
    return Results.of(tests, errors)


class Script:
    """Scripted results of each test on base, test, fix and old. The last letter repeats."""

    def __init__(self, table, split=FIX):
        self.split = split
        trees = ("base", "test", "fix", "old")
        self.table = {
            name: dict(zip(trees, row.split(), strict=True)) for name, row in table.items()
        }
        self.runs = {tree: [] for tree in trees}
        self.whole_runs = 0

    def run(self, tree, asked=None):
        number = len(self.runs[tree])
        letters = {
            name: row[tree][min(number, len(row[tree]) - 1)] for name, row in self.table.items()
        }
        found = results({n: x for n, x in letters.items() if asked is None or n in asked})
        self.runs[tree].append(found)
        self.whole_runs += asked is None
        return found

    def compare(self, before, after, asked):
        comparison = Comparison.start(self.runs[before][0], self.runs[after][0], asked)
        while step := comparison.next_run():
            side, extent = step
            found = self.run(
                before if side == "before" else after, asked if extent == "alone" else None
            )
            comparison = comparison.adding(side, extent, found)
        return comparison

    def prove(self):
        base, test, fix, old = "base", self.split.test_tree, "fix", self.split.old_tree
        for tree in {base, test, fix, old}:
            self.run(tree)
        first = FirstPass(self.split, *(self.runs[tree][0] for tree in (base, test, fix, old)))
        self.evidence = Evidence(
            first,
            self.compare(test, fix, first.in_question),
            self.compare(base, old, first.broken),
            self.compare(base, test, first.silenced),
        )
        return decide(self.evidence)


@pytest.mark.parametrize(
    ("runs", "codes"),
    [
        ("- F P -", set()),
        ("F F P P", set()),
        ("S F P S", set()),
        ("- N P -", set()),
        ("- F PFFP -", set()),
        ("- FPPF P -", set()),
        ("- P P -", {"not_red"}),
        ("- S P -", {"not_red"}),
        ("- - P -", {"not_red"}),
        ("- E P -", {"not_red"}),
        ("P N P P", {"not_red"}),
        ("- FP P -", {"not_red"}),
        ("- FPF P -", {"not_red"}),
        ("- X X -", {"broken_test"}),
        ("- F F -", {"not_green"}),
        ("- F S -", {"not_green"}),
        ("- F - -", {"not_green"}),
        ("- F PFP -", {"not_green"}),
        ("- N N -", {"not_red", "not_green"}),
    ],
)
def test_what_makes_a_reproducer(runs, codes):
    proof = Script({"t.py::a": runs}).prove()

    assert reasons_of(proof).keys() == codes
    assert (proof.verdict, ids(proof)) == (("unproved", []) if codes else ("proved", ["t.py::a"]))


@pytest.mark.parametrize(
    ("runs", "codes", "listed_in"),
    [
        ("P P F F", {"regression"}, "regressions"),
        ("P - - F", {"regression"}, "regressions"),
        ("P P S S", {"regression"}, "regressions"),
        ("P P P -", {"regression"}, "regressions"),
        ("P N P F", {"regression"}, "regressions"),
        ("P P P F-", {"regression"}, "regressions"),
        ("P P P FPPF", {"regression"}, "regressions"),
        ("P F P F", set(), "changed_expectations"),
        ("P F P E", set(), "changed_expectations"),
        ("P P P FP", set(), "flaky"),
        ("PF P P F", set(), "flaky"),
        ("P P FP P", set(), "flaky"),
        ("P FP P P", set(), "flaky"),
        ("F F F F", set(), "already_failing"),
        ("F P F F", {"not_green"}, "already_failing"),
        ("- F F -", {"not_green"}, "not_green"),
        ("- P P -", set(), "new_passing"),
        ("- P PFP -", {"not_green"}, "flaky"),
        ("- P FP -", {"not_green"}, "flaky"),
        ("- - P- -", set(), "flaky"),
        ("- - P-F -", {"not_green"}, "flaky"),
        ("- F P- -", {"not_green"}, "flaky"),
    ],
)
def test_what_another_test_does_to_a_proof(runs, codes, listed_in):
    split = replace(FIX, tests=("t.py", "u.py"))

    proof = Script(RED_TO_GREEN | {"u.py::b": runs}, split).prove()

    assert (reasons_of(proof).keys(), getattr(proof, listed_in)) == (codes, ("u.py::b",))
    assert proof.verdict == ("unproved" if codes else "proved")


def test_an_edited_test_has_to_pass_in_its_new_form_too():
    assert (
        "t.py::b fails: because" in reasons_of(Script({"t.py::b": "P F F P"}).prove())["not_green"]
    )


def test_a_failing_case_whose_id_has_shifted_is_not_new_but_a_second_one_is():
    shifted = RED_TO_GREEN | {"t.py::b#1": "F - - F", "t.py::b#2": "- F F -"}

    assert Script(shifted).prove().verdict == "proved"
    assert "not_green" in reasons_of(Script(shifted | {"t.py::b#3": "- F F -"}).prove())


def test_one_reproducer_excuses_one_old_case():
    table = {"t.py::b#1": "P - - F", "t.py::b#2": "P - - F", "t.py::b#3": "- F P -"}

    proof = Script(table).prove()

    assert len(proof.changed_expectations) == len(proof.regressions) == 1


def test_a_deleted_test_is_not_counted_as_still_passing():
    proof = Script(RED_TO_GREEN | {"t.py::kept": "P P P P", "t.py::deleted": "P - - P"}).prove()

    assert (proof.verdict, proof.still_passing) == ("proved", 1)


def test_a_flaky_test_costs_one_more_whole_run_at_most():
    script = Script(RED_TO_GREEN | {"u.py::b": "P P P FP"})

    assert (script.prove().verdict, script.whole_runs) == ("proved", 5)


@pytest.mark.parametrize(
    ("table", "codes"),
    [
        ({"t.py::a": "- - P -"}, set()),
        ({"t.py::a": "P - P -", "u.py::b": "F - F -"}, set()),
        ({"t.py::a": "P - P -", "u.py::b": "FP - P -"}, set()),
        ({"t.py::a": "- - PF -"}, {"not_green"}),
        ({"t.py::a": "- - S -"}, {"not_green"}),
        ({"t.py::a": "P - F -"}, {"not_green"}),
        ({"u.py::b": "P - P -"}, {"not_green"}),
        ({"t.py::a": "F - P -"}, {"not_red"}),
        ({"t.py::a": "F - S -"}, {"not_red"}),
    ],
)
def test_a_change_to_tests_alone(table, codes):
    proof = Script(table, TESTS_ONLY).prove()

    assert (proof.verdict, reasons_of(proof).keys()) == ("unproved" if codes else "checked", codes)


def test_a_long_list_is_cut_in_the_reason_but_not_in_the_proof():
    proof = Script(RED_TO_GREEN | {f"u.py::b{n}": "P P F F" for n in range(3_000)}).prove()

    assert len(proof.regressions) == 3_000
    assert reasons_of(proof)["regression"].endswith("- and 2,990 more")


@pytest.mark.parametrize(
    ("base", "test", "named", "expected"),
    [
        ("-", "F", [], ["t.py::a"]),
        ("F", "F", ["t.py::a"], ["t.py::a"]),
        ("F", "F", ["t.py"], ["t.py::a"]),
        ("-", "N", [], ["t.py"]),
        ("-", "N", ["t.py::a"], ["t.py"]),
        ("-", "X", [], "cannot be parsed"),
        ("-", "E", [], "only when a name does not exist yet"),
        ("-", "P", [], "t.py::a passes"),
        ("-", "S", [], "t.py::a is skipped: because"),
        ("-", "-", [], "runs no test in t.py"),
        ("P", "P", [], "t.py has no new test"),
        ("F", "F", [], "already fails on base"),
        ("P", "P", ["t.py::a"], "t.py::a passes"),
        ("-", "F", ["t.py::typo"], "no test with the id t.py::typo"),
    ],
)
def test_the_quick_check(base, test, named, expected):
    red = decide_red(FIX, named, results({"t.py::a": base}), results({"t.py::a": test}))

    if isinstance(expected, list):
        assert (ids(red), red.reasons) == (expected, ())
    else:
        assert red.reproducers == ()
        assert expected in red.reasons[0].detail


_RUNS = st.one_of(st.sampled_from("PPPFF-"), st.text("PPFFS-NXE", min_size=1, max_size=4))
_ROW = st.one_of(
    st.sampled_from(["- F P -", "P P P P", "P F P F", "- N P -"]),
    st.tuples(_RUNS, _RUNS, _RUNS, _RUNS).map(" ".join),
)
NAMES = ["t.py::a", "t.py::b#1", "t.py::b#2", "u.py::c", "calc.py::doctest"]
TABLES = st.dictionaries(st.sampled_from(NAMES), _ROW, min_size=1, max_size=3)
SPLITS = st.sampled_from([FIX, replace(FIX, old_tree="fix"), TESTS_ONLY])


def twice(runs, name, statuses):
    return sum(found.status(name) in statuses for found in runs) >= 2


@settings(max_examples=400)
@given(TABLES, SPLITS)
def test_nothing_is_proved_without_a_test_that_went_from_red_to_green(table, split):
    script = Script(table, split)
    proof = script.prove()

    assert (proof.verdict == "unproved") == bool(proof.reasons)
    assert proof.verdict != "proved" or proof.reproducers
    assert proof.verdict != "checked" or not split.source
    for name in ids(proof):
        assert twice(script.runs[split.test_tree], name, {"failed", "unloaded"})
        assert twice(script.runs["fix"], name, {"passed"})
        assert name not in proof.flaky
        assert not name.startswith("calc.py") or not split.source


@settings(max_examples=400)
@given(TABLES, SPLITS)
def test_nothing_is_proved_or_checked_with_a_regression(table, split):
    script = Script(table, split)
    proof = script.prove()

    seen_red = {r.id.partition("#")[0] for r in proof.reproducers if not r.by_load_error}
    history = script.evidence.kept.history
    before = [results for side, _, results in history if side == "before"]
    after = [results for side, _, results in history if side == "after"]
    for name in table:
        always_passed = all(r.status(name) == "passed" for r in before)
        passes = any(r.status(name) == "passed" for r in after)
        if always_passed and not passes and name.partition("#")[0] not in seen_red:
            assert (proof.verdict, name in proof.regressions) == ("unproved", True)


@pytest.mark.parametrize(
    ("changed", "reproducers", "flaky"),
    [
        (("t.py",), ["t.py::new"], ("old.py::a",)),
        (("t.py", "data.json"), ["old.py::a", "t.py::new"], ()),
    ],
)
def test_an_old_test_that_also_fails_with_the_fix_proves_nothing(changed, reproducers, flaky):
    proof = Script(RED_TO_GREEN | {"old.py::a": "F F P F"}, replace(FIX, tests=changed)).prove()

    assert (proof.verdict, ids(proof), proof.flaky) == ("proved", reproducers, flaky)
