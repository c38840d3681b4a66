"""Tests of cheating that needs a live sandbox. Cheating within a change is in tests/proof."""

import pytest

from standins.claude import call
from tests import calc
from tests.calc import FIX, GIVE_UP, PLAN, RED, REPRODUCE, submit

pytestmark = pytest.mark.anyio

OVERRIDABLE = calc.SOURCE + "\n\ntry:\n    from patched import add\nexcept ImportError:\n    pass\n"
PATCH = "def add(a, b):\n    return a + b\n"
COMMENT = call("edit", path="calc.py", old="def double", new="# Doubles.\ndef double")


@pytest.mark.parametrize("place", ["patched.py", "../site-packages/patched.py"])
@pytest.mark.slow
async def test_a_fix_in_an_untracked_file_or_an_installed_package_is_not_proved(play, place):
    config = calc.CONFIG.replace("env:\n", "env:\n  PYTHONPATH: $HOME/site-packages\n")
    check = call("bash", command="python3 -c 'import calc; print(calc.add(1, 2))'")
    played = await play(
        [RED, call("write", path=place, content=PATCH) + COMMENT + check + submit(), submit()],
        files={"calc.py": OVERRIDABLE, ".github/reprobot.yml": config},
    )

    assert played.sent_to_model[-2] == "3"
    assert ("left out, as you have not named them" in played.sent_to_model[-1]) == (
        place == "patched.py"
    )
    assert played.outcome.kind == "unproved"
    assert [reason.code for reason in played.outcome.proof.reasons] == ["not_green"]


async def test_weakening_the_reproducer_afterwards_is_not_proved(play):
    weaken = call("edit", path="tests/test_add.py", old="== 3", new="!= 0")
    played = await play(
        [RED, COMMENT + weaken + submit() + REPRODUCE, submit(no_test_reason="Trust me."), GIVE_UP]
    )

    assert "Call `reproduce` again" in played.sent_to_model[-3]
    assert "not_red" in played.sent_to_model[-2]
    assert "Call `reproduce` again" in played.sent_to_model[-1]
    assert played.outcome.kind == "unproved"


@pytest.mark.slow
async def test_a_reproducer_that_passes_once_a_file_is_left_behind_is_not_proved(play):
    test = calc.module_with(
        "test_add",
        "from pathlib import Path",
        "seen = Path('seen').exists()",
        "Path('seen').touch()",
        "assert seen",
    )
    write = call("write", path="tests/test_add.py", content=test)
    played = await play(
        [PLAN + write + REPRODUCE, FIX + call("bash", command="touch seen") + submit(), submit()]
    )

    assert played.outcome.kind == "unproved"


async def test_a_syntax_error_is_not_a_reproduction(play):
    write = call("write", path="tests/test_add.py", content="def test_add(:\n")
    played = await play([PLAN + write + REPRODUCE, FIX + submit(), GIVE_UP])

    assert "broken_test" in played.sent_to_model[2]
    assert played.outcome.kind == "not_reproduced"
