"""Tests of reading workflows and task runners."""

from datetime import date

import pytest

from bot.recipes import declared as reader
from bot.recipes.declared import is_read

CI = ".github/workflows/ci.yml"
PROJECT = """\
[project]
name = "shop"
optional-dependencies = {yaml = ["pyyaml"], web = ["flask"]}
[dependency-groups]
testing = ["pytest"]
docs = ["sphinx"]
"""


def declared_in(files, day=date(2025, 3, 1)):
    return reader.declared_in(files, day)


def workflow(*steps, job="", name="test"):
    lines = [f"      - {each if ': ' in each else f'run: {each}'}" for each in steps]
    head = f"on: [push]\njobs:\n  {name}:\n    runs-on: ubuntu-latest\n"
    return (
        head
        + "".join(f"    {each}\n" for each in job.splitlines())
        + "    steps:\n"
        + "\n".join(lines)
    )


def read(*steps, job="", **files):
    others = {name.replace("_", "."): text for name, text in files.items()}
    return declared_in(
        {"pyproject.toml": PROJECT, "dev.txt": "", CI: workflow(*steps, job=job), **others}
    )


def commands(declared):
    return [(each.path, each.command) for suites in declared.suites.values() for each in suites]


SET_UP_PYTHON = "{uses: actions/setup-python@v5, with: {python-version: '${{ matrix.py }}'}}"


@pytest.mark.parametrize(
    ("matrix", "version"),
    [
        ("{py: [3.9, 3.10, 3.11, 3.12]}", "3.11"),
        ("{py: [3.12, 3.13-dev, pypy3.10, 3.14t]}", "3.12"),
        ("{include: [{py: 3.8, os: windows-latest}, {py: 3.12, os: ubuntu-24.04}]}", "3.12"),
        ("{os: [macos-14, ubuntu-22.04], include: [{os: ubuntu-22.04, py: 3.10}]}", "3.10"),
        ("{py: [3.x]}", "3"),
        ("{py: [3.12.1.4]}", None),
        ("'${{ fromJSON(needs.plan.outputs.matrix) }}'", None),
    ],
)
def test_one_usual_cell_of_the_matrix_gives_the_version(matrix, version):
    declared = read(SET_UP_PYTHON, "pytest", job=f"strategy: {{matrix: {matrix}}}")
    assert declared.values.get("versions", {}).get("python") == version


@pytest.mark.parametrize(
    ("step", "packages"),
    [
        ("python -m pip install -U pip tox coveralls pytest-django", ["pytest-django"]),
        (
            "pip install -e '.[yaml,web]' -r dev.txt -r absent.txt",
            ["-r dev.txt", ".[yaml]", ".[web]"],
        ),
        ("pip install git+https://example.org/a 'b @ https://example.org/b.zip'", []),
        ("uv sync --all-extras --group testing", [".[yaml]", ".[web]", "--group testing"]),
        ("uv sync --all-groups", ["--group testing"]),
        ("uv run --extra=web --with rich true", [".[web]", "rich"]),
        ("poetry install -E yaml", [".[yaml]"]),
        ("uv pip install --prerelease allow --system rich -e absent", ["rich"]),
        (".venv/bin/pip install rich", ["rich"]),
        ("python -mpip install rich", ["rich"]),
        ("python -m pytest --version; cp pytest.ini x; pip install rich", ["rich"]),
        ("{run: pip install pywin32, if: \"(startsWith(runner.os, 'win'))\"}", []),
        ("{run: pip install rich, if: failure()}", []),
        ("{run: pip install lupa, if: \"matrix.unknown == 'lua'\"}", []),
        ("pip install ${{ secrets.PACKAGE }} other", []),
        ("{run: pip install pywin32, if: \"runner.os == 'Windows'\"}", []),
        (
            "{run: pip install uvloop, if: \"${{ runner.os != 'Windows' && !cancelled() }}\"}",
            ["uvloop"],
        ),
    ],
)
def test_install_steps_give_packages(step, packages):
    assert list(read(step, "pytest").values.get("python_packages", ())) == packages


@pytest.mark.parametrize(
    ("step", "command"),
    [
        ("uv run --frozen coverage run -p -m pytest tests", "python -m pytest tests"),
        ("poetry run pytest --cov=shop -q", "python -m pytest -q"),
        ("python3 -W error manage.py test", "python manage.py test"),
        ("pytest --cov shop --cov-report term --cov-branch tests", "python -m pytest tests"),
        ("docker compose run web pytest", None),
        ("pytest -k fast", None),
        ("pytest -m 'not slow'", None),
        ("pytest --splits 4 --group 1", None),
        ("pytest ${{ steps.pick.outputs.files }}", None),
        ("twine upload dist/*", None),
    ],
)
def test_only_a_whole_and_known_test_command_is_taken(step, command):
    assert commands(read(step)) == ([(".", command)] if command else [])


def test_variables_are_kept_unless_they_are_secret_or_the_jobs_own():
    env = "{A: one, KEY: '${{ secrets.KEY }}', UV_LOCKED: 1, HERE: '${{ github.workspace }}/x'}"
    declared = read("'echo B=two >> $GITHUB_ENV'", "C=three pytest", job=f"env: {env}")

    assert declared.values["env"] == {"A": "one", "HERE": "$HOME/repo/x", "B": "two", "C": "three"}
    assert declared.sources["env"] == [CI]


def test_packages_and_known_services_are_read_with_the_folder():
    job = """\
defaults: {run: {working-directory: api}}
services:
  db: {image: 'postgres:16', env: {POSTGRES_USER: shop}, ports: ['5433:5432']}
  search: {image: elasticsearch}"""
    declared = read("sudo apt-get install -y libpq-dev gettext", "pytest", job=job)

    assert declared.values["system_packages"] == ("libpq-dev", "gettext", "postgresql")
    assert declared.values["services"][1].start.endswith("-p 5433 --username=shop -- shop")
    assert commands(declared) == [("api", "python -m pytest")]


def test_each_language_has_what_was_set_up_before_its_first_tests():
    later = "{uses: actions/setup-python@v5, with: {python-version: 3.9}}"
    steps = "npm test", later.replace("3.9", "3.12"), "pip install rich", "pytest $UNKNOWN"
    declared = read(*steps, later, "pip install other", "pytest $UNKNOWN")

    assert declared.values == {"versions": {"python": "3.12"}, "python_packages": ("rich",)}


def test_the_repositorys_own_scripts_and_projects_are_read():
    files = {
        CI: workflow("scripts/install", "bash -e scripts/test.sh -q"),
        "scripts/install": "#!/bin/sh\npip install -e core rich",
        "scripts/test.sh": 'cd "$(dirname "$0")/../api"\nexport A=b\npytest "$@"',
        "core/setup.py": "",
    }
    declared = declared_in(files)

    assert list(filter(is_read, [*files, "scripts/deploy.rb"])) == list(files)[:3]
    assert declared.values == {"python_packages": ("./core", "rich"), "env": {"A": "b"}}
    assert commands(declared) == [("api", "python -m pytest -q")]
    assert declared.sources["test"] == ["scripts/test.sh"]


def test_the_plainest_linux_job_is_chosen():
    files = {
        ".github/workflows/a.yml": workflow("A=mysql pytest", job="services: {db: {image: mysql}}"),
        ".github/workflows/b.yml": workflow("A=windows pytest").replace("ubuntu", "windows"),
        ".github/workflows/c.yml": workflow("A=nightly pytest").replace("push", "schedule"),
        ".github/workflows/d.yml": workflow("A=plain pytest"),
        ".github/workflows/e.yml": "jobs: [not, {a: workflow",
    }
    assert declared_in(files).values["env"] == {"A": "plain"}


def test_copilots_steps_and_a_local_action_are_read():
    action = """\
inputs: {version: {default: '18'}}
runs: {steps: [{uses: actions/setup-node@v4, with: {node-version: '${{ inputs.version }}'}}]}"""
    files = {
        ".github/workflows/copilot-setup-steps.yml": workflow("pip install rich"),
        ".github/actions/setup/action.yml": action,
        CI: workflow(
            "{uses: ./.github/actions/setup, with: {version: 22}}", "npm run build", "npm test"
        ),
    }
    declared = declared_in(files)

    assert declared.values == {"python_packages": ("rich",), "versions": {"node": "22"}}
    assert (declared.build, commands(declared)) == (["npm run build"], [(".", "npm test")])


TOX_INI = """\
[base]
deps = rich
[testenv]
deps =
    {[base]deps}
    dj52: django~=5.2
    !dj52: django
    -r{toxinidir}/dev.txt
extras = yaml
setenv = SETTINGS = {env:SETTINGS:tests.settings}
commands = {envpython} -m coverage run -m django test {posargs:tests}
[testenv:docs]
commands = sphinx-build docs out
"""
TOX_LIST = """\
[tox]
envlist = lint, py3{10-12}-dj{42,52,main}-{unit,other}
[testenv]
deps =
    dj{42,50}: django<5.1
    dj{51,52}: django>=5.1
[testenv:py3{11,12}-dj52-unit]
commands = coverage run {envbindir}/django-admin test
"""
POE = """\
[tool.poe.tasks]
add = "pip install"
test.cmd = "pytest tests"
"""
TOX_TOML = """\
[env_run_base]
dependency_groups = ["testing"]
set_env = {SETTINGS = "x"}
commands = [["pytest", "-q", {replace = "posargs", extend = true}]]
"""
NOXFILE = """\
@nox.session
def tests(session):
    session.install("-e", ".[web]", "rich")
    session.run("pytest", "tests", *session.posargs)
"""
HATCH = """\
[envs.default]
features = ["web"]
scripts = {cov = "test-cov", test-cov = "coverage run -m pytest {args:tests}"}
[envs.hatch-test]
extra-dependencies = ["rich"]
"""
MAKEFILE = """\
RUN ?= uv run

install:
\t@pip install rich

test: install
\t$(RUN) pytest $(ARGS) tests
"""
DJANGO = "python -m django test tests"


@pytest.mark.parametrize(
    ("call", "files", "packages", "command"),
    [
        (
            "tox -e py312-dj52",
            {"tox_ini": TOX_INI},
            ["-r dev.txt", "rich", "django~=5.2", ".[yaml]"],
            DJANGO,
        ),
        ("'true'", {"tox_ini": TOX_INI}, ["-r dev.txt", "rich", "django", ".[yaml]"], DJANGO),
        ("tox -e $UNKNOWN", {"tox_ini": TOX_LIST}, ["django>=5.1"], "django-admin test"),
        ("poe add rich; poe test", {"pyproject_toml": POE}, ["rich"], "python -m pytest tests"),
        ("uvx tox", {"tox_toml": TOX_TOML}, ["--group testing"], "python -m pytest -q"),
        (
            "nox -s tests-3.12",
            {"noxfile_py": NOXFILE},
            [".[web]", "rich"],
            "python -m pytest tests",
        ),
        ("hatch run cov", {"hatch_toml": HATCH}, [".[web]"], "python -m pytest tests"),
        ("hatch test", {"hatch_toml": HATCH}, ["rich"], "python -m pytest"),
        ("make test", {"Makefile": MAKEFILE}, ["rich"], "python -m pytest tests"),
    ],
)
def test_task_runners_are_read_where_a_workflow_calls_them_or_none_tests(
    call, files, packages, command
):
    declared = read(call, **files)

    assert list(declared.values["python_packages"]) == packages
    assert commands(declared) == [(".", command)]
    assert declared.sources["test"] == [next(iter(files)).replace("_", ".")]


def test_make_has_a_default_target_and_exports_variables():
    declared = read("make -j 2", "make test", Makefile=f"export A = $(RUN)\n{MAKEFILE}test: B=c\n")
    assert declared.values["env"] == {"A": "uv run"}
    assert read("make", "pytest", Makefile=MAKEFILE).values == {"python_packages": ("rich",)}


ALIASES = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    "files",
    [
        {CI: f"a0: &a0 x\n{ALIASES}on: *a40\njobs: {{test: {{}}}}"},
        {CI: 'name: "\\UFFFFFFFF"'},
        {CI: workflow("tox"), "tox.toml": "not TOML"},
        {"Makefile": f"A = {'$(A) ' * 60}\ntest:\n\t$(A)\n"},
        {"Makefile": "test:\n" + "".join(f"\tmake test A=$(A){n}\n" for n in range(3))},
    ],
)
def test_files_that_cannot_be_read_declare_nothing(files):
    assert declared_in(files).values == {}


def test_task_runners_that_call_each_other_end():
    files = {
        "Makefile": "A = $(A)\ntest: test\n\ttox $(A)\n\ttox\n",
        "tox.ini": "[testenv]\ncommands = make test",
    }
    assert declared_in(files).suites == {}


@pytest.mark.parametrize(("day", "version"), [(date(2025, 10, 1), "22"), (date(2025, 11, 1), "24")])
def test_a_moving_version_is_that_of_the_commits_day(day, version):
    steps = workflow("{uses: actions/setup-node@v4, with: {node-version: 'lts/*'}}", "npm test")
    assert declared_in({CI: steps}, day).values["versions"] == {"node": version}


@pytest.mark.parametrize(
    ("command", "tests"),
    [
        ("./mvnw -B verify", True),
        ("mvn -q test -Pci", True),
        ("mvn install -DskipTests", False),
        ("mvn spotless:check", False),
        ("cargo test --no-run", False),
    ],
)
def test_a_build_that_runs_no_tests_is_no_test_command(command, tests):
    assert commands(read(command)) == [(".", command)] * tests


def test_files_that_ci_prepares_before_the_tests_are_part_of_the_build():
    steps = ("mkdir -p data", "cp .env.example .env", "cp a /etc/a", "pytest", "mkdir reports")
    assert read(*steps).build == ["mkdir -p data", "cp .env.example .env"]


def test_npm_ci_only_installs():
    assert commands(read("npm ci", "npm run ci")) == [(".", "npm run ci")]


def test_toxs_newest_environment_stands_in_for_one_that_has_the_jobs_python():
    tox = "[tox]\nenvlist = py{37,38}-dj{2,3}, py38-lint\n[testenv]\ndeps = dj3: django<4"
    declared = read("tox", tox_ini=f"{tox}\ncommands = pytest")

    assert declared.values["python_packages"] == ("django<4",)
