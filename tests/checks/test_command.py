"""Tests of confirming "Check it yourself". Shell commands stand in for a runner's."""

from dataclasses import replace

import pytest

from bot.checks import command
from bot.checks.command import forms, with_confirmed_command
from bot.config import Service
from bot.domain import Proof, Reproducer
from bot.languages.python.recipe import ENV
from bot.workspace import Recipe
from tests import calc

pytestmark = pytest.mark.anyio

RED = (Reproducer(id=calc.REPRODUCER, failure="AssertionError"),)
CHANGE = {"calc.py": calc.SOURCE.replace("a - b", "a + b"), "tests/test_add.py": calc.NEW_TEST}


@pytest.fixture
def confirm(bench):
    async def confirm(text, reproducers=RED, **options):
        made = await bench(calc.FILES, **options)
        split = await made.prover.split(await made.tree(CHANGE))
        proof = Proof(verdict="proved", reproducers=reproducers, command=text)
        return await with_confirmed_command(made.workspace, split, proof)

    return confirm


async def test_a_command_that_fails_and_then_passes_is_kept_as_it_is(confirm, journal):
    proof = await confirm(calc.UNITTEST, build=("touch unneeded",), env=ENV)

    assert (proof.command, proof.checks) == (calc.UNITTEST, ())
    assert [ran.failed for ran in journal.view.commands] == [False, True]
    assert "FAIL: test_add" in journal.view.commands[-1].output


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("exit 3", "exits with 3 even with the change"),
        ("true", "exits with 0 even without the fix"),
        ("sleep 30", "takes over 0.5 s with the change"),
        ("rm calc.py", "could not be tried without the fix"),
    ],
)
async def test_a_command_that_behaves_otherwise_is_not_given(confirm, monkeypatch, text, cause):
    monkeypatch.setattr(command, "SECONDS", 0.5 if "sleep" in text else 60)
    proof = await confirm(text)

    assert (proof.verdict, proof.command) == ("proved", "")
    assert proof.checks[0].not_run.endswith(cause)


async def test_with_no_reproducer_the_command_only_has_to_pass(confirm):
    assert (await confirm("true", reproducers=())).command == "true"


async def test_the_build_and_variables_that_a_command_needs_are_stated(confirm):
    text = 'grep -qF "${SUM:?}" built'
    proof = await confirm(text, build=("cat calc.py > built",), env={"SUM": "a + b"})

    assert proof.command.endswith(f"export SUM='a + b' && bash -ec 'cat calc.py > built' && {text}")


def test_a_command_names_services_and_nothing_that_only_the_sandbox_has():
    recipe = Recipe(build=("make all", '"$HOME/tools/x"'))
    assert forms("make test", recipe, {}) == ["make test", "make all && make test"]

    served = replace(recipe, build=(), services=(Service(start="redis-server"),))
    (only,) = forms("make test", served, {})
    assert only.startswith("# First start the `services`")
