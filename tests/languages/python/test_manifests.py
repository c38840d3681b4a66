from textwrap import dedent

import pytest

from bot.languages.python.manifests import read_project
from bot.workspace import NoRecipe

PACKAGE = '[build-system]\nbuild-backend = "flit_core.buildapi"\n[project]\nname = "app"\n'


def read(files):
    return read_project({path: dedent(text) for path, text in files.items()}, ".")


@pytest.mark.parametrize(
    ("lists", "chosen"),
    [
        ('tests = ["pytest"]\ndev = ["pytest", "ruff"]\ndocs = ["sphinx"]', ("tests",)),
        ('test = ["freezegun"]\ndev = ["pytest>=8"]', ("test", "dev")),
        ('dev = ["freezegun"]\ndocs = ["sphinx"]', ("dev",)),
        ('typing = ["mypy", "pytest"]\nci = ["pytest-cov"]\nall = ["pytest"]', ("ci",)),
        ('test = [{include-group = "base"}, "pytest"]\nbase = ["six"]', ("test",)),
        ('docs = ["sphinx"]', ()),
    ],
)
def test_only_the_lists_that_tests_need_are_chosen(lists, chosen):
    assert read({"pyproject.toml": f"[dependency-groups]\n{lists}"}).groups == chosen
    assert read({"pyproject.toml": f"[project.optional-dependencies]\n{lists}"}).extras == chosen


def test_requirements_files_are_chosen_by_their_names():
    names = """requirements.txt requirements/base.txt requirements/test.txt tests/requirements.txt
        requirements-dev.txt requirements-mypy.txt docs/requirements.txt demo/requirements.txt"""
    project = read(dict.fromkeys(names.split(), "pytest\n"))
    assert project.requirements[1::2] == tuple(names.split()[:4])


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": "T = ['mock']\nsetup(extras_require={'test': T, 1: 2}, tests_require=T)"},
        {"setup.py": "E = dict(test=['x'])\nsetup(extras_require=E, tests_require=['mock'])"},
        {
            "setup.cfg": """
                [metadata]
                name = app
                description = 100% ours
                [options]
                tests_require = mock  # for now
                [options.extras_require]
                test =
                    pytest
            """
        },
    ],
)
def test_setuptools_files_are_read_without_being_run(files):
    project = read(files)
    assert (project.installable, project.extras, project.requirements) == (
        True,
        ("test",),
        ("mock",),
    )


def test_tox_gives_what_all_its_environments_install():
    tox = """
        [testenv]
        extras = fast
        deps =
            -r{toxinidir}/ci/pins.txt
            -r absent.txt
            mock>=4 ; python_version > "3"
            old: six
            {[other]deps}
            --pre
        [testenv:lint]
        deps = ruff
    """
    toml = PACKAGE + "[project.optional-dependencies]\nfast = []\nslow = []"
    project = read({"tox.ini": tox, "ci/pins.txt": "", "pyproject.toml": toml})
    assert project.requirements == ("-r", "ci/pins.txt", 'mock>=4 ; python_version > "3"')
    assert project.extras == ("fast",)


@pytest.mark.parametrize(
    "toml",
    [
        '[tool.tox.env_run_base]\ndeps = ["mock"]',
        '[tool.tox]\nlegacy_tox_ini = "[testenv]\\ndeps = mock"',
        '[tool.hatch.envs.test]\ndependencies = ["mock"]',
        '[tool.pdm.dev-dependencies]\ntest = ["mock"]\nlint = ["ruff"]',
        '[tool.uv]\ndev-dependencies = ["mock"]',
    ],
)
def test_other_tools_lists_are_used_unless_there_is_a_lock(toml):
    assert read({"pyproject.toml": toml}).requirements == ("mock",)
    assert read({"pyproject.toml": toml, "uv.lock": ""}).requirements == ()


@pytest.mark.parametrize(
    ("toml", "others", "installable"),
    [
        (PACKAGE, [], True),
        (PACKAGE + "[tool.uv]\npackage = false", [], False),
        ('[project]\nname = "app"', ["app.py"], False),
        ('[project]\nname = "app"', ["src/app.py"], True),
        ("[tool.ruff]", ["src/app.py"], False),
        ('[tool.poetry]\nname = "My-App"', ["src/my_app/a.py"], True),
        ('[tool.poetry]\nname = "app"\n[build-system]', ["main.py"], False),
    ],
)
def test_an_application_is_not_installed(toml, others, installable):
    assert read({"pyproject.toml": toml} | dict.fromkeys(others, "")).installable == installable


def test_manifests_of_the_wrong_shape_are_passed_over():
    toml = 'project = 3\ntool = {uv = [], hatch = {envs = {test = 1}}}\n"dependency-groups" = "x"'
    project = read({"pyproject.toml": toml, "setup.py": "print 'old'", "tox.ini": "no section"})
    assert (project.extras, project.groups, project.requirements) == ((), (), ())


def test_broken_toml_is_named_with_its_line():
    with pytest.raises(NoRecipe, match=r"pyproject.toml is not valid TOML.*line 2"):
        read({"pyproject.toml": "[project]\nname = \n"})
