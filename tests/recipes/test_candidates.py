import json
from datetime import date

import pytest

from bot.config import parse_config
from bot.recipes import advice
from bot.recipes.amendments import for_date, for_failure
from bot.recipes.candidates import candidates_for
from bot.workspace import NoRecipe
from tests.recipes.test_declared import CI, PROJECT, declared_in, workflow

PYTHON = {"pyproject.toml": PROJECT, "tests/test_a.py": ""}
VERSION = "{uses: actions/setup-python@v5, with: {python-version: 3.12}}"
WITH_CI = PYTHON | {
    "uv.lock": "",
    CI: workflow(VERSION, "uv sync --extra web", "pip install rich", "A=b python -m django test"),
}


def candidates(files, config=""):
    return candidates_for(files, parse_config(config.encode()), declared_in(files))


def suites(candidate):
    return [(each.runner, each.path) for each in candidate.recipe.suites]


def test_cis_set_up_comes_first_with_the_detected_runner_and_the_manifests_last():
    first, second, tools, plain = candidates(WITH_CI)
    setup = "\n".join(first.recipe.setup)

    assert [suites(each)[0][0] for each in (first, second, plain)] == ["pytest", "django", "pytest"]
    assert "--python 3.12" in setup
    assert "--extra=web" in next(each for each in first.recipe.setup if "uv export" in each)
    assert "--compile-bytecode rich" in setup
    assert second.sources == {key: [CI] for key in ("versions", "python_packages", "env", "test")}
    assert (first.recipe.command_files, second.recipe.command_files) == ((), (CI,))
    assert (tools.is_last_resort, plain.is_last_resort, plain.sources) == (True, False, {})


def test_a_named_package_is_installed_after_the_list_whose_pin_it_overrides():
    steps = workflow("pip install -r ci.txt -c pins.txt", "pip install django==4.2", "pytest")
    first, *_ = candidates(PYTHON | {CI: steps, "ci.txt": "django==5.2", "pins.txt": ""})
    installs = [each.partition("pins.txt ")[2] for each in first.recipe.setup if "pins" in each]

    assert installs == ["-r ci.txt", "django==4.2"]


def test_system_packages_that_are_huge_or_cannot_be_installed_are_left_out():
    steps = workflow("apt install texlive-full python3-qt gettext", "pip install rich", "pytest")
    first, second, *_ = candidates(PYTHON | {CI: steps})

    assert first.config.system_packages == ("gettext",)
    assert (second.config.system_packages, second.config.python_packages) == ((), ("rich",))


def test_a_service_is_left_out_if_the_config_chooses_the_system_packages():
    files = PYTHON | {CI: workflow("pytest", job="services: {cache: {image: redis}}")}

    assert candidates(files)[0].recipe.services
    assert not candidates(files, "system_packages: gettext")[0].recipe.services


def test_a_repository_that_says_nothing_has_one_candidate():
    assert [each.name for each in candidates(PYTHON)] == ["the manifests"]


def test_the_config_outranks_ci():
    first, *_ = candidates(WITH_CI, "env: {A: mine}\nversions: {python: 3.10}")
    assert (first.recipe.env["A"], first.config.versions) == ("mine", {"python": "3.10"})

    found = candidates(WITH_CI, "test: {command: pytest -q}")
    assert found[0].name == "the manifests"
    assert {each.recipe.suites[0].command for each in found} == {"pytest -q"}


def test_every_language_and_project_has_a_suite_unless_the_config_chooses():
    package = json.dumps({"scripts": {"test": "vitest"}})
    files = {
        f"{folder}/{path}": text
        for folder in ("apps/api", "apps/jobs")
        for path, text in PYTHON.items()
    }
    files |= {"web/package.json": package, "web/a.test.js": "", "web/a.js": ""}
    files |= {f"examples/one/{path}": text for path, text in PYTHON.items()}
    python = [("pytest", "apps/api"), ("pytest", "apps/jobs")]

    assert list(map(suites, candidates(files))) == [[*python, ("vitest", "web")], python]
    assert list(map(suites, candidates(files, "test: {path: apps/api}"))) == [python[:1]]


def test_tests_that_nothing_can_run_are_no_recipe():
    with pytest.raises(NoRecipe):
        candidates({"t/a.t": "", CI: workflow("prove t")})


@pytest.mark.parametrize(
    ("cause", "line"),
    [
        ("ModuleNotFoundError: No module named 'jinja2.ext'", "python_packages: [jinja2]"),
        ("shop requires Python >=3.13", "versions: {python: 3.13}"),
        ("fatal error: curl/curl.h: No such file or directory", "HAS curl/curl.h]"),
        ("connect: Connection refused", "services: ["),
        ("something else", 'test: [{"runner": "pytest", "command": "python -m pytest"}]'),
    ],
)
def test_a_failure_says_what_was_tried_and_what_to_write(cause, line):
    first, second, *_ = candidates(WITH_CI)
    text = advice.explain([(first, cause), (second, "It hung.")])

    assert text.startswith(f"None of 2 recipes worked. With CI's set-up ({CI}):\n\n{cause}")
    assert f"With CI's set-up and commands ({CI}): It hung." in text
    assert line in text.partition("most likely to help")[2]


@pytest.mark.parametrize(
    ("cause", "values"),
    [
        ("This version of pnpm requires at least Node.js v22.13", {"versions": {"node": "22"}}),
        (
            'The engine "node" is incompatible. Expected ">=24"',
            {"versions": {"node": "24"}},
        ),
        (
            "the current Python version (3.11.7) does not satisfy Python>=3.12\n"
            "Error: pg_config executable not found.",
            {"versions": {"python": "3.12"}, "system_packages": ("libpq-dev",)},
        ),
        ('npm error notsup Required: {"node":">=22.18"}', {"versions": {"node": "22"}}),
        ("No module named 'pkg_resources'", {"python_packages": ("setuptools<81",)}),
        ("ModuleNotFoundError: No module named 'requets'", None),
        ("Require stack:\n at require (node:internal/modules/helpers:18:18)", None),
    ],
)
def test_a_failure_can_ask_for_a_version_or_a_known_library_but_for_no_package(cause, values):
    found = for_failure(cause)
    assert (found and found.values) == values


def test_an_amendment_replaces_cis_version_but_not_the_configs():
    asked = for_failure("shop requires Python >=3.13")
    from_ci = candidates(WITH_CI)[0].amended(asked)

    assert "--python 3.13" in "\n".join(from_ci.recipe.setup)
    assert from_ci.sources["versions"] == [CI, "what the failure asked for"]
    own = candidates(WITH_CI, "versions: {python: 3.10}")[0]
    assert own.amended(asked).recipe == own.recipe


@pytest.mark.parametrize(("files", "python"), [(PYTHON, "3.9"), (WITH_CI, "3.12")])
def test_the_commits_date_gives_its_packages_and_an_unpinned_tools_version(files, python):
    first, *_ = candidates(files)
    dated = first.amended(for_date(first.config, first.recipe, date(2022, 3, 5)))

    assert dated.recipe.env["UV_EXCLUDE_NEWER"] == "2022-03-05"
    assert f"--python {python}" in "\n".join(dated.recipe.setup)


def test_a_package_of_cis_that_apt_lacks_is_left_out_alone():
    files = PYTHON | {CI: workflow("apt install gettext libold1 ubuntu-only", "pytest")}
    lacking = for_failure(
        "E: Package 'libold1' has no installation candidate\n"
        "E: Unable to locate package ubuntu-only"
    )

    assert candidates(files)[0].amended(lacking).config.system_packages == ("gettext",)
    own = candidates(files, "system_packages: libold1")[0]
    assert own.amended(lacking).recipe == own.recipe


def test_cis_build_is_tried_with_the_detected_command_before_cis_own():
    package = json.dumps({"scripts": {"test": "vitest && eslint .", "generate": "node a.js"}})
    ci = workflow("npm run generate", "npm test")
    found = candidates({"package.json": package, "a.test.js": "", CI: ci})

    assert [(each.recipe.build, each.recipe.suites[0].command) for each in found] == [
        ((), "npx --no-install vitest run"),
        (("npm run generate",), "npx --no-install vitest run"),
        (("npm run generate",), "npm test"),
    ]


@pytest.mark.parametrize(
    ("options", "is_first"),
    [("--all-features", True), ("--no-default-features --features a", False)],
)
def test_cis_command_comes_first_if_it_turns_features_on(options, is_first):
    files = {"Cargo.toml": '[package]\nname = "a"', "src/lib.rs": ""}
    first, *_ = candidates(files | {CI: workflow("cargo test -q", f"cargo test {options}")})

    assert first.recipe.suites[0].command.endswith(options) == is_first


def test_a_python_package_that_builds_something_is_installed_after_the_other_toolchains():
    package = json.dumps({"scripts": {"test": "vitest"}, "engines": {"node": "^22.18 || >=24"}})
    files = PYTHON | {"setup.py": "", "web/package.json": package, "web/a.test.js": ""}
    first, *_ = candidates(files)

    assert suites(first) == [("pytest", "."), ("vitest", "web")]
    assert "-ge 22 ] || npm install" in first.recipe.setup[0]


@pytest.mark.parametrize(
    ("paths", "module"),
    [
        (["shop/settings.py", "shop/settings/test.py", "tests/settings.py"], "shop.settings.test"),
        (["example/settings.py", "tests/settings.py"], "tests.settings"),
        (["src/shop/settings.py", "a b/settings.py"], "shop.settings"),
    ],
)
def test_django_without_settings_gets_those_most_likely_meant_for_tests(paths, module):
    found = for_failure("Requested setting TEST_RUNNER, but settings are not configured.", paths)
    assert found.values == {"env": {"DJANGO_SETTINGS_MODULE": module}}


def test_a_build_in_another_language_gets_its_packages_and_an_old_node_its_own_npm():
    node = "{uses: actions/setup-node@v4, with: {node-version: 16}}"
    files = PYTHON | {"package.json": "{}", CI: workflow(node, "npm run build", "pytest")}
    built = next(each for each in candidates(files) if each.name == "CI's set-up and build")

    assert "node@16 npm@8" in "\n".join(built.recipe.setup)
