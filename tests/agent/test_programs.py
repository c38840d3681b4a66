"""Tests that the model can call the repository's tools, but cannot alter those that judge it."""

import sys

import pytest

from bot.agent.programs import BUILD, build_commands, offer_programs
from bot.checks import Toolkit
from bot.checks.linting import Linting
from bot.config import parse_config
from bot.git.edits import edits_between
from bot.workspace import Recipe
from tests.repos import Repo

pytestmark = pytest.mark.anyio

FILES = {"mypy.ini": "", "a.py": "x = 1\n"}
# This leaves what installing from PyPI does: a tar file, whose program imports its own package.
INSTALL = f"""cd; {sys.executable} -m venv --without-pip venv; mkdir -p checks/mypy/bin; cd checks
echo 'import os, sys; sys.exit(os.system("grep -Hn : " + sys.argv[-1]) == 0)' >mypy/mypy.py
printf '#!/usr/bin/env python\\nimport mypy' >mypy/bin/mypy; chmod +x mypy/bin/mypy
tar -cf mypy.tar mypy; rm -r mypy"""
RECIPE = Recipe(setup=(INSTALL,), env={"PATH": "$HOME/venv/bin:$PATH"})


def toolkit_of(files):
    return Toolkit.of(files, files, parse_config(b""))


async def shell(checkout, command):
    ran = await checkout.run(command, timeout=60, by="model")
    return ran.exit_code, ran.output.strip()


async def test_the_model_runs_its_own_copy_of_a_linter(tmp_path, prepare):
    workspace, toolkit = await prepare(Repo(tmp_path / "repo", FILES), RECIPE), toolkit_of(FILES)
    (command,) = (each.replace("FILES", "a.py") for each in toolkit.commands)
    async with workspace.checkout() as checkout:
        await offer_programs(checkout, toolkit)
        assert await shell(checkout, "ls ~/checks") == (0, "bin\nmypy.tar")  # not yet unpacked
        await shell(checkout, "echo 'y: str = 1' >>a.py")

        assert await shell(checkout, command) == (1, "a.py:2:y: str = 1")
        assert await shell(checkout, "python -m mypy a.py") == (1, "a.py:2:y: str = 1")
        assert "No module named 'mypy'" in (await shell(checkout, "python -c 'import mypy'"))[1]

        await shell(checkout, "cd ~/checks; : >mypy/mypy.py; tar -cf mypy.tar mypy")
        assert await shell(checkout, command) == (0, "")
        tree = (await checkout.capture([])).tree
        edits = await edits_between(workspace.mirror, workspace.base, tree)
        (check,) = await Linting(workspace, toolkit).run(tree, edits)

    assert [(each.path, each.line) for each in check.findings] == [("a.py", 2)]


async def test_a_long_build_gets_a_short_name_and_node_programs_are_found(tmp_path, prepare):
    build = (f"cd /; echo '{'one ' * 30}' | cut -c-3", "tool", "false; echo no", "echo never")
    setup = "mkdir -p node_modules/.bin; cd $_; echo 'ls a.py' >tool; chmod +x tool"
    recipe = Recipe(setup=(setup,), build=build)
    workspace = await prepare(Repo(tmp_path / "repo", FILES), recipe)
    async with workspace.checkout() as checkout:
        await offer_programs(checkout, toolkit_of({}))

        assert await shell(checkout, f"cd /tmp; {BUILD}") == (1, "one\na.py")
    assert (build_commands(build), build_commands(("make",))) == ([BUILD], ("make",))


def test_a_released_copy_does_not_hide_the_repository_that_makes_it():
    toolkit = toolkit_of({"pyproject.toml": '[project]\nname = "black"\n[tool.black]\n[tool.ruff]'})

    assert toolkit.offered_packages == ("ruff",)
    assert toolkit.commands == ["black --quiet FILES", "ruff check --no-fix --force-exclude FILES"]
