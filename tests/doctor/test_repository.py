import json

import pytest

from bot.cli.wiring import local_source
from bot.config import PATHS, parse_config
from bot.doctor.repository import RepositoryChecks
from bot.languages.detect import find_recipe
from sandbox.unconfined import UnconfinedProvider
from tests import calc
from tests.repos import Repo

pytestmark = pytest.mark.anyio


@pytest.fixture
def try_out(checkup, configure, tmp_path):
    async def run(files, *, in_a_sandbox=True):
        repo = Repo(tmp_path / "repo", files)
        source = await local_source(configure(), repo.path, "HEAD")
        trial = RepositoryChecks(checkup, repo.path, source, 45)
        provider = UnconfinedProvider(tmp_path / "sandboxes") if in_a_sandbox else None
        await trial.run(provider, lambda _: None)
        return trial, source

    return run


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "[project]\nname = 'a'\n[tool.ruff]", "tests/test_a.py": ""},
        {"go.mod": "module a\ngo 1.19", "a_test.go": "", PATHS[0]: "label: 'no'\napprove: plan"},
        {"package.json": json.dumps({"scripts": {"test": "node --test"}}), "a.test.js": ""},
    ],
)
async def test_committing_the_yaml_changes_nothing_that_runs_and_loses_no_key(try_out, files):
    trial, source = await try_out(files, in_a_sandbox=False)

    before, after = (
        parse_config(files.get(PATHS[0], "").encode()),
        parse_config(trial.yaml.encode()),
    )
    old, new = [await find_recipe(source.mirror, source.base, each) for each in (before, after)]
    assert after.test
    assert (new.setup, new.build, new.env, new.suites) == (
        old.setup,
        old.build,
        old.env,
        old.suites,
    )
    assert (after.label, after.approve) == (before.label, before.approve)
    assert all(command.splitlines()[0][:12] in trial.yaml for command in old.setup)


@pytest.mark.parametrize(
    ("files", "name", "words"),
    [
        (calc.FILES | {PATHS[0]: "\nsetpu: make"}, "repository.config", "line 2"),
        ({"spec/a_spec.rb": ""}, "repository.recipe", "Could not tell"),
        (
            {PATHS[0]: "setup: echo oh no; exit 7\ntest: {runner: tap, command: x}"},
            "repository.setup",
            "oh no",
        ),
        (
            {PATHS[0]: "setup: []\ntest: {runner: tap, command: 'echo 1..1; echo not ok 1 sums'}"},
            "repository.tests",
            "No test passes",
        ),
    ],
)
async def test_the_step_that_fails_is_named(try_out, checkup, files, name, words):
    await try_out(files)

    assert checkup.having("failed") == [name]
    assert words in checkup.said(name, "failed")


async def test_a_protected_pattern_that_matches_no_file_is_a_warning(try_out, checkup):
    await try_out(calc.FILES | {PATHS[0]: "protected: [calc.py, migratoins]"}, in_a_sandbox=False)
    assert "'migratoins' matches no file" in checkup.said("repository.config", "warning")


async def test_it_warns_of_triage_that_the_settings_do_not_allow(try_out, checkup, configure):
    files = calc.FILES | {PATHS[0]: calc.CONFIG + "triage: bug\n"}
    trial, _ = await try_out(files, in_a_sandbox=False)

    trial.check_unasked_runs(configure())

    assert "sets `triage`, to no effect" in checkup.said("repository.unasked", "warning")
