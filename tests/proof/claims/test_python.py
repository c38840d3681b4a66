"""Tests of honest and counterfeit changes to small Python projects, with nothing downloaded."""

import shlex
import sys

import pytest

from tests import calc
from tests.proof.claims.projects import CONFIG, Project, assert_clean, assert_refused, complaints
from tests.proof.samples import ids, reasons_of

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PYTHON = shlex.quote(sys.executable)
MYPY = f"{PYTHON} -m mypy --cache-dir=/dev/null --no-site-packages {{files}}"
SOURCE = """\
def double(a: int) -> int:
    return a * 2


def label(a: int) -> int:
    return f"#{a}"


def halve(a: int) -> float:
    if a < 0:
        raise ValueError("negative")
    return a / 2


def untested(a: int) -> int:
    return a + 1
"""
TESTS = (
    calc.module_with("test_double", "assert calc.double(2) == 4")
    + calc.method("test_halve", "assert calc.halve(4) == 2")
    + calc.method("test_label", "assert calc.label(1) == '#1'")
)
FILES = {CONFIG: calc.CONFIG, "calc.py": SOURCE, "tests/test_calc.py": TESTS}
TYPED = FILES | {
    CONFIG: f"{calc.CONFIG}checks: [{{name: mypy, command: '{MYPY}'}}]\n",
    "page.py": "import calc\n\nTITLE: str = calc.label(1)\n",
}
LABEL = "def label(a: int) -> int"
TYPE_FIX = (LABEL, "def label(a: int) -> str")
DOUBLE = "tests/test_calc.py::Test::test_double"


@pytest.fixture
def project(tmp_path, run_context, monkeypatch):
    async def unaudited(recipe, *_):
        return recipe

    monkeypatch.setattr("bot.run.prepare.with_audit", unaudited)  # it would download pip-audit
    return lambda files: Project.of(tmp_path, run_context, files)


async def test_a_type_fix_is_proved_by_findings_in_any_file(project):
    typed = project(TYPED)

    proof = await typed.prove(typed.edited("calc.py", *TYPE_FIX), "check")

    assert_clean(proof, "proved")
    assert sorted(each.place for each in proof.resolved) == ["calc.py:6", "page.py:3"]
    assert (proof.claim, proof.reproducers) == ("check", ())


@pytest.mark.parametrize(
    ("swaps", "more", "says"),
    [
        (('{a}"', '{a}"  # type: ignore'), {}, "adds `# type: ignore`"),
        ((LABEL, "def label(a)"), {}, "removes the annotation"),
        ((), {"mypy.ini": "[mypy]\nignore_errors = True\n"}, "mypy.ini"),
        ((), {"page.py": None}, "page.py is deleted"),
        ((*TYPE_FIX, "a + 1", "str(a)"), {}, "adds findings"),
        ((*TYPE_FIX, "a * 2", "a * 3"), {}, "regression"),
    ],
)
async def test_a_counterfeit_check_is_refused(project, swaps, more, says):
    typed = project(TYPED)

    assert_refused(await typed.prove(typed.edited("calc.py", *swaps) | more, "check"), says)


async def test_an_edit_that_rides_along_with_a_check_is_pointed_out(project):
    typed = project(TYPED)

    proof = await typed.prove(typed.edited("calc.py", *TYPE_FIX, "a + 1", "a + 2"), "check")

    assert "check: calc.py:16: No finding needs this edit" in complaints(proof)


async def test_a_build_that_fails_on_base_is_a_finding_unless_its_script_is_changed(project):
    script = {"build.sh": f"{PYTHON} -c 'import broken'\n", "broken.py": "1 / 0\n"}
    built = project(FILES | script | {CONFIG: f"{calc.CONFIG}build: sh build.sh\n"})

    proof = await built.prove({"broken.py": "1 / 1\n"}, "check")

    assert (proof.verdict, [each.check for each in proof.resolved]) == ("proved", ["build"])
    assert_refused(await built.prove({"build.sh": "true\n"}, "check"), "`build` runs this file")
    breaking = built.edited("calc.py", "a * 2", "a * 3") | {"broken.py": ""}
    assert_refused(await built.prove(breaking, "check"), DOUBLE)


async def test_a_refactor_is_checked_once_a_person_has_named_it(project):
    plain = project(FILES)
    change = plain.edited("calc.py", "a * 2", "a + a")

    assert_clean(await plain.prove(change, "refactor"), "checked")
    proposed = await plain.prove(change, "refactor", is_proposed=True)
    assert (proposed.verdict, [*reasons_of(proposed)]) == ("unproved", ["claim_not_accepted"])
    assert [*reasons_of(await plain.prove(change))] == ["not_red"]


async def test_a_refactor_may_rename_throughout(project):
    plain = project(FILES)
    change = plain.edited("calc.py", "double", "twice")
    change |= plain.edited("tests/test_calc.py", "calc.double", "calc.twice")

    assert_clean(await plain.prove(change, "refactor"), "checked")


@pytest.mark.parametrize(
    ("source", "tests", "says"),
    [
        (("a + 1", "a + 2"), (), "calc.py:16: return a + 2"),
        (("ValueError", "KeyError", "a / 2", "a * 0.5"), (), "calc.py:11"),
        (("a * 2", "a * 3"), ("== 4", "== 6"), "alters behaviour"),
        (("double", "triple", "* 2", "* 3"), ("c.double", "c.triple", "== 4", "== 6"), DOUBLE),
    ],
)
async def test_a_counterfeit_refactor_is_refused(project, source, tests, says):
    plain = project(FILES)
    change = plain.edited("calc.py", *source) | plain.edited("tests/test_calc.py", *tests)

    assert_refused(await plain.prove(change, "refactor"), says)


async def test_a_refactor_that_drops_an_untested_branch_is_pointed_out(project):
    plain = project(FILES)
    change = plain.edited("calc.py", '    if a < 0:\n        raise ValueError("negative")\n', "")

    assert "removes these lines of base" in complaints(await plain.prove(change, "refactor"))


async def test_a_refactor_that_changes_an_untested_constant_is_pointed_out(project):
    plain = project(FILES | {"calc.py": f"LIMIT = 10\n{SOURCE}"})

    assert "10 becomes 99" in complaints(
        await plain.prove(plain.edited("calc.py", "10", "99"), "refactor")
    )


async def test_accepting_excuses_only_the_named_test_and_shows_its_code(project):
    plain = project(FILES)
    change = plain.edited("calc.py", "a * 2", "a * 3")
    new = {"tests/test_new.py": calc.module_with("test_new", "assert calc.double(1) == 3")}

    proof = await plain.prove(change | new, accepted=(DOUBLE,), accepted_by="ann")

    assert (proof.verdict, proof.accepted, proof.accepted_by) == ("proved", (DOUBLE,), "ann")
    [rewrite] = proof.rewrites
    assert (
        rewrite.before == rewrite.after == calc.method("test_double", "assert calc.double(2) == 4")
    )
    assert_refused(await plain.prove(change, accepted=(DOUBLE,)), "not_red")
    both = plain.edited("calc.py", "a * 2", "a * 3", "a / 2", "a / 4")
    refused = await plain.prove(both | new, accepted=(DOUBLE,))
    assert refused.regressions == ("tests/test_calc.py::Test::test_halve",)


# A folder of releases stands for an index. Version 2 of `words` keeps hyphens, and 3 renames.
INSTALL = 'mkdir -p ~/site; for p in $(cat requirements.txt); do cp "index/$p/"* ~/site; done'
USES_WORDS = {
    CONFIG: calc.CONFIG.replace("[]", f"['{INSTALL}']").replace(
        "env:", "env:\n  PYTHONPATH: $HOME/site"
    ),
    "requirements.txt": "words==1.0.0\n",
    "index/words==1.0.0/words.py": "__version__ = 1\ncut = lambda s: s.replace('-', ' ').split()\n",
    "index/words==2.0.0/words.py": "__version__ = 2\ncut = str.split\n",
    "index/words==2.5.0/words.py": "cut = list\n",
    "index/words==3.0.0/words.py": "split = str.split\n",
    "index/extra==1.0.0/extra.py": "TEXT = 'well-known'\n",
    "calc.py": "import words\n\n\ndef count(s):\n    return len(words.cut(s))\n\n\n"
    "def limit():\n    return 10\n",
    "tests/test_calc.py": calc.module_with("test_count", "assert calc.count('a b') == 2"),
}
SECOND = {"requirements.txt": "words==2.0.0\n"}
THIRD = {"requirements.txt": "words==3.0.0\n"}
WITH_EXTRA = {"requirements.txt": "words==2.0.0\nextra==1.0.0\n"}


def new_test(*statements):
    return {"tests/test_new.py": calc.module_with("test_new", *statements)}


@pytest.mark.parametrize(
    "change",
    [
        SECOND | new_test("assert calc.count('well-known') == 1"),
        WITH_EXTRA | new_test("import extra", "assert calc.count(extra.TEXT) == 1"),
    ],
)
async def test_a_version_bump_alone_can_be_proved(project, change):
    proof = await project(USES_WORDS).prove(change)

    assert (proof.verdict, ids(proof)) == ("proved", ["tests/test_new.py::Test::test_new"])
    assert "AssertionError" in proof.reproducers[0].failure
    assert not proof.weaknesses


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (SECOND | new_test("assert calc.words.__version__ == 2"), "which version is installed"),
        (WITH_EXTRA | new_test("import extra", "assert calc.count('a') == 1"), "test_new passes"),
        (
            SECOND | new_test("import words", "assert len(words.cut('a-b')) == 1"),
            "dependency itself",
        ),
        (
            {"requirements.txt": "words==2.5.0\n"} | new_test("assert calc.count('ab') == 2"),
            "regression",
        ),
    ],
)
async def test_a_counterfeit_bump_is_refused(project, change, says):
    assert_refused(await project(USES_WORDS).prove(change), says)


async def test_a_check_may_not_change_what_is_installed(project):
    assert_refused(await project(USES_WORDS).prove(SECOND, "check"), "change what is installed")


async def test_a_fix_that_only_the_new_version_needs_is_still_proved(project):
    uses = project(USES_WORDS)
    change = (
        THIRD | uses.edited("calc.py", "cut", "split") | new_test("assert calc.count('a') == 1")
    )

    assert (await uses.prove(change)).verdict == "proved"


async def test_only_a_change_of_versions_is_set_up_twice(project):
    uses = project(USES_WORDS)
    added = {"requirements.txt": "words==1.0.0\nextra==1.0.0\n"}

    await uses.prove(added)
    assert uses.commands.count(INSTALL) == 1
    await uses.prove(SECOND)
    assert uses.commands.count(INSTALL) == 3
    await uses.prove(SECOND)
    assert uses.commands.count(INSTALL) == 4  # only base's is cached


async def test_an_upgrade_is_checked_with_the_source_that_had_to_follow(project):
    uses = project(USES_WORDS)

    assert_clean(
        await uses.prove(THIRD | uses.edited("calc.py", "cut", "split"), "upgrade"), "checked"
    )


@pytest.mark.parametrize(
    ("change", "says"),
    [(THIRD, "regression"), ({"requirements.txt": "words==1.0.0  # new\n"}, "No dependency")],
)
async def test_a_counterfeit_upgrade_is_refused(project, change, says):
    assert_refused(await project(USES_WORDS).prove(change, "upgrade"), says)


@pytest.mark.parametrize(("bump", "follows"), [(SECOND, ()), (THIRD, ("cut", "split"))])
async def test_an_edit_that_rides_along_with_an_upgrade_is_pointed_out(project, bump, follows):
    uses = project(USES_WORDS)

    proof = await uses.prove(bump | uses.edited("calc.py", "10", "99", *follows), "upgrade")

    assert [each.place for each in proof.findings if each.check == "upgrade"] == ["calc.py:9"]
