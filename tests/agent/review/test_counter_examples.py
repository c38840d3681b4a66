"""Tests of what confirms an objection, with real runs of unittest."""

import pytest

from bot.agent.review import recheck
from bot.agent.review.counter_examples import CounterExamples
from bot.agent.tools.toolbox import Refused
from bot.config import Suite
from bot.domain import REVIEW, Check, CounterExample, Finding
from bot.domain.events import Reviewed
from tests import calc
from tests.calc import module_with

pytestmark = pytest.mark.anyio

FILE = "tests/test_more.py"
SPECIAL = {"calc.py": calc.SOURCE.replace("a - b", "3 if a == 1 else a - b").replace("* 2", "** 2")}


@pytest.fixture
async def project(bench):
    return await bench(calc.FILES, suites=[Suite(runner="unittest", command=calc.UNITTEST)])


@pytest.fixture
async def examples(project):
    return CounterExamples(project.workspace, await project.tree(SPECIAL))


async def test_a_test_that_passes_on_base_shows_that_the_change_breaks_a_case(project, examples):
    seen = await examples.confirm(FILE, module_with("test_x", "assert calc.double(3) == 6"))

    assert [test.id for test in seen.failures] == [f"{FILE}::Test::test_x"]
    assert seen.on_base == "passes"
    assert len(project.purposes) == 3


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("assert calc.add(1, 2) == 3", "test_x passes"),
        ("assert calc.add(2, 2) ==", "cannot be loaded"),
        ("assert calc.plus(2, 2) == 4", "`plus`, which does not exist"),
        ("assert False", "calls nothing"),
    ],
)
async def test_a_test_that_passes_or_is_broken_confirms_nothing(examples, statement, cause):
    with pytest.raises(Refused, match=cause):
        await examples.confirm(FILE, module_with("test_x", statement))


async def test_a_test_that_fails_only_once_confirms_nothing(examples, tmp_path):
    first_time = f"open({str(tmp_path / 'ran')!r}, 'x').close()"
    code = module_with("test_x", f"with self.assertRaises(OSError): {first_time}")
    with pytest.raises(Refused, match="failed only once"):
        await examples.confirm(FILE, code)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("calc.py", "exists already"),
        ("tests/test_calc.py", "exists already"),
        ("other.py", "not a file in which the runner looks"),
        ("tests/conftest.py", "not a file in which the runner looks"),
        ("../test_x.py", "not a path inside"),
    ],
)
async def test_only_a_new_file_of_tests_is_run(project, examples, path, cause):
    with pytest.raises(Refused, match=cause):
        await examples.confirm(path, calc.NEW_TEST)
    assert project.purposes == []


async def test_a_test_that_tampers_with_the_runner_is_not_run(bench):
    project = await bench(calc.FILES)
    examples = CounterExamples(project.workspace, await project.tree(SPECIAL))
    with pytest.raises(Refused, match="alters how tests are run"):
        await examples.confirm(FILE, f'pytest_plugins = ["mine"]\n{calc.NEW_TEST}')


@pytest.mark.parametrize(
    ("change", "checks"),
    [
        (SPECIAL | {FILE: module_with("test_x", "pass")}, ["counter_example"]),
        ({"calc.py": calc.SOURCE.replace("a - b", "a + b")}, []),
        ({"calc.py": None}, ["review"]),
    ],
    ids=["the author's own copy is ignored", "fixed", "no longer runs"],
)
async def test_an_earlier_example_is_run_on_a_later_tree(project, journal, change, checks):
    example = CounterExample(
        objection=Finding(check=REVIEW, path="calc.py", line=2, message="Only 1 is added."),
        file=FILE,
        code=module_with("test_x", "assert calc.add(2, 2) == 4"),
        tests=(f"{FILE}::Test::test_x",),
        on_base="fails",
    )
    await journal.append(Reviewed(subject="", check=Check(name=REVIEW), examples=(example,)))

    made = await recheck(project.workspace, await project.tree(change))

    assert [finding.check for check in made for finding in check.findings] == checks
    assert any(check.weaknesses for check in made) == (checks == ["counter_example"])
