"""Tests of the wheel's list of files. Nothing is built."""

from pathlib import Path

import grimp
import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def shipped():
    return {file.distribution_path for file in WheelBuilder(str(ROOT)).recurse_included_files()}


def files_in(*folders):
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file())
    return {str(path.relative_to(ROOT)) for path in paths if "__pycache__" not in path.parts}


def test_the_wheel_has_every_file_that_the_product_reads(shipped):
    own = files_in("bot", "sandbox", "prompts") | {"bot/app.yml", "bot/e2b.Dockerfile"}
    assert {path for path in shipped if not path.startswith("standins/")} == own


def test_the_wheel_has_the_stand_ins_that_the_demo_uses_and_no_other(shipped):
    graph = grimp.build_graph("bot", "standins", exclude_type_checking_imports=True, cache_dir=None)
    imported = graph.find_upstream_modules("bot.cli.commands.demo")
    needed = files_in("standins/sample") | {"standins/github/api/graph/schema.graphql"}
    for module in (each for each in imported if each.startswith("standins")):
        path = Path(*module.split("."))
        needed |= {f"{path}.py", *(f"{each}/__init__.py" for each in (path, *path.parents))}
    assert {path for path in shipped if path.startswith("standins/")} == needed & files_in(
        "standins"
    )
