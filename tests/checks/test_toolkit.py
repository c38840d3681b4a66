import pytest

from bot.checks import Toolkit
from bot.config import parse_config
from tests.recipes.test_declared import CI, workflow

RUFF = "[tool.ruff]\n"
HOOK = "repos:\n- repo: x\n  rev: {}\n  hooks:\n  - id: ruff-check\n"
LOCK = '[[package]]\nname = "ruff"\nversion = "0.6.1"\n'


def toolkit(files, config=""):
    return Toolkit.of(files, files, parse_config(config.encode()))


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({}, "ruff"),
        ({"pyproject.toml": RUFF + '[dependency-groups]\nlint = ["ruff>=0.4,<1"]'}, "ruff<1,>=0.4"),
        ({"requirements/dev.txt": "ruff==0.5.0 \\\n --hash=sha256:1\n"}, "ruff==0.5.0"),
        ({"requirements.txt": "ruff>=0.1\n", "uv.lock": LOCK}, "ruff==0.6.1"),
        ({".pre-commit-config.yaml": HOOK.format("v0.7.2"), "uv.lock": LOCK}, "ruff==0.7.2"),
        ({".pre-commit-config.yaml": HOOK.format("5e2fb54  # frozen: v0.9.9")}, "ruff==0.9.9"),
        ({CI: workflow("uvx ruff@0.8.2 check")}, "ruff==0.8.2"),
        ({".pre-commit-config.yaml": "repos: [", "uv.lock": "[["}, "ruff"),
    ],
)
def test_a_tool_is_installed_at_the_version_that_the_repository_pins(files, wanted):
    assert toolkit({"pyproject.toml": RUFF} | files).packages == {"ruff": [wanted]}


def test_plugins_come_too():
    files = {".flake8": "", "requirements-dev.txt": "flake8==7.0.0\nflake8-bugbear\nrequests\n"}
    assert toolkit(files).packages == {"flake8": ["flake8==7.0.0", "flake8-bugbear"]}


def test_only_tools_that_the_repository_uses_are_run():
    manifest = '{"scripts": {"lint": "eslint . && x"}, "devDependencies": {"prettier": "3"}}'
    files = {"package.json": manifest, ".semgrep/a.yml": ""}
    assert [tool.name for tool in toolkit(files).tools] == ["eslint", "semgrep"]


def test_configured_checks_replace_the_detected_ones():
    files = {"pyproject.toml": RUFF}
    own = toolkit(files, "checks:\n- mypy src\n- {name: docs, command: make docs}")
    assert [tool.name for tool in own.tools] == ["mypy src", "docs"]
    assert own.packages == {"mypy": ["mypy"]}
    assert toolkit(files, "checks: []").tools == ()


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"tsconfig.json": '{"references": []}'}, "tsc --noEmit"),
        ({"tsconfig.json": '{"references": [{"path": "a"}]}'}, "tsc --build"),
        ({"package.json": '{"scripts": {"lint": "biome lint"}}'}, "biome lint"),
        ({"package.json": '{"scripts": {"lint": "biome ci ."}}'}, "biome check"),
        (
            {"package.json": '{"scripts": {"test": "xo && ava"}, "a": {"extends": "standard"}}'},
            "xo ",
        ),
        ({"package.json": '{"scripts": {"lint": "standard"}}'}, "standard "),
    ],
)
def test_a_tool_is_run_as_the_repository_runs_it(files, start):
    [tool] = toolkit(files).tools
    assert tool.command.startswith(start)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (
            {
                CI: workflow("make lint"),
                "Makefile": "lint:\n\tpython -m mypy --install-types -p shop",
            },
            "mypy --no-pretty --no-color-output -p shop",
        ),
        (
            {CI: workflow("mypy --version"), "mypy.ini": ""},
            "mypy --no-pretty --no-color-output {files}",
        ),
        (
            {".pre-commit-config.yaml": "- repo: mirrors-mypy\n  hooks:\n  - id: mypy\n"},
            "mypy --no-site-packages --ignore-missing-imports "
            "--no-pretty --no-color-output {files}",
        ),
    ],
)
def test_a_type_checker_is_called_as_the_repository_calls_it(files, command):
    assert [tool.command for tool in Toolkit.of(files, files, parse_config(b"")).tools] == [command]


def test_a_noxfile_gives_the_versions_the_formatter_and_the_type_checkers_files():
    noxfile = (
        'MODULES = ["shop", "tools"]\n'
        'def lint(session):\n  session.install("ruff==0.5.1", "mypy<1")\n'
        '  session.run("ruff", "format", "--check")\n  session.run("mypy", *MODULES)\n'
    )
    found = toolkit({CI: workflow("nox -s lint"), "noxfile.py": noxfile})
    assert found.packages == {"ruff": ["ruff==0.5.1"], "mypy": ["mypy<1"]}
    assert found.commands == [
        "ruff format --force-exclude FILES",
        "mypy --no-pretty --no-color-output shop tools",
    ]
