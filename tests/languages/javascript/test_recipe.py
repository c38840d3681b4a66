import json
import subprocess

import pytest

from bot.config import Config, parse_config
from bot.errors import ConfigError
from bot.languages.detect import recipe_for
from bot.languages.javascript.packages import declared
from bot.workspace import NoRecipe
from tests.repos import Repo


def project(files=None, **manifest):
    manifest = {"name": "calc", "scripts": {"test": "jest"}} | manifest
    return {"package.json": json.dumps(manifest), "test/a.test.js": ""} | (files or {})


def recipe(files, config=""):
    return recipe_for(files, parse_config(config.encode()) if config else Config())


def suites(files, config=""):
    return [(suite.path, suite.runner, suite.command) for suite in recipe(files, config).suites]


def member(name, *needs, tested=True):
    scripts = {"build": "tsc", "test": "vitest"}
    manifest = {"name": name, "scripts": scripts, "dependencies": dict.fromkeys(needs, "*")}
    tests = {f"packages/{name}/a.test.ts": ""} if tested else {}
    return {f"packages/{name}/package.json": json.dumps(manifest)} | tests


WORKSPACE = {
    "package.json": json.dumps({"scripts": {"test": "turbo run test", "build": "turbo build"}}),
    "pnpm-workspace.yaml": "packages: ['./packages/*/', '!packages/old']",
    **member("app", "ui"),
    **member("ui", "util"),
    **member("util", tested=False),
    **member("old"),
}


@pytest.mark.parametrize(
    ("lock", "text", "tool", "install"),
    [
        ("package-lock.json", "", None, "npm ci"),
        ("pnpm-lock.yaml", "lockfileVersion: 5.4", "pnpm@7", "pnpm install --frozen-lockfile"),
        ("pnpm-lock.yaml", "lockfileVersion: '6.0'", "pnpm@8", "pnpm install --frozen-lockfile"),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'", "pnpm@10", "pnpm install --frozen-lockfile"),
        ("yarn.lock", "# yarn lockfile v1", "yarn@1", "yarn install --frozen-lockfile"),
        ("yarn.lock", "__metadata:\n  version: 6", "cli-dist@3", "yarn install --immutable"),
        ("yarn.lock", "__metadata:\n  version: 8", "cli-dist@4", "yarn install --immutable"),
        ("bun.lock", "", "bun@1", "bun install --frozen-lockfile"),
    ],
)
def test_a_lock_file_chooses_the_installer_and_is_tried_first(lock, text, tool, install):
    *fetches, command, _ = recipe(project({lock: text})).setup
    assert [fetch.endswith(tool) for fetch in fetches] == ([True] if tool else [])
    assert install in command.partition("||")[0]


def test_a_pinned_installer_wins_over_a_stray_lock_file():
    files = project({"package-lock.json": ""}, packageManager="pnpm@9.1.0+sha512.abc")
    fetch, install, _ = recipe(files).setup
    assert (fetch.split()[-1], install.split()[0]) == ("pnpm@9.1.0", "pnpm")


@pytest.mark.parametrize(
    ("pin", "version"),
    [
        ({".nvmrc": "v22.1.0\n"}, "22.1.0"),
        ({".nvmrc": "lts/iron"}, "20"),
        ({".node-version": "18.x"}, "18"),
        ({".tool-versions": "ruby 3.3\nnodejs 24.2.0\n"}, "24.2.0"),
    ],
)
def test_a_pinned_node_is_installed_first(pin, version):
    assert f" node@{version} " in recipe(project(pin)).setup[0]


def test_a_pin_that_is_not_a_version_reaches_no_command():
    assert recipe(project({".nvmrc": "22; touch x"})) == recipe(project())


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (project({"package.json": "{"}), "package.json is not a JSON object"),
        (project({"pnpm-workspace.yaml": "packages: ["}), "not valid YAML"),
        (project(packageManager="deno@2.0.0"), "`packageManager`.*give `setup`"),
        (project(packageManager="pnpm@9; touch x"), "`packageManager`"),
        (project(scripts={"test": "jasmine"}), "`runner` and `command`"),
    ],
)
def test_a_project_that_cannot_be_understood_says_why(files, cause):
    with pytest.raises(NoRecipe, match=cause):
        recipe(files)


def test_a_runner_that_is_only_a_dependency_is_used():
    files = project(scripts=[], dependencies=None, devDependencies={"mocha": "11", "x": 1})
    assert suites(files) == [(".", "mocha", "npx --no-install mocha")]


def test_a_package_below_the_root_is_installed_and_tested_there():
    files = {f"web app/{path}": text for path, text in project().items()}
    assert suites(files) == [("web app", "jest", "npx --no-install jest")]
    assert recipe(files).setup[0].startswith("cd './web app'; npm install")


def test_a_config_keeps_its_own_commands_and_has_its_runner_found():
    config = "setup: make deps\nbuild: make\ntest: {command: npm test}"
    assert suites(project(), config) == [(".", "jest", "npm test")]
    found = recipe(project(), config)
    assert (found.setup[0], found.build) == ("make deps", ("make",))


def test_a_folder_that_is_not_there_is_named():
    with pytest.raises(ConfigError, match="`web`, which is not a folder"):
        recipe(project(), "test: {runner: jest, path: web}")


def test_what_is_generated_before_the_tests_is_the_build_and_lint_is_not():
    scripts = {"pretest": "npm run build && npm run lint", "build": "babel src", "lint": "eslint ."}
    scripts["typecheck"] = "tsc -p types"
    scripts["test"] = "npm run typecheck && tsc --noEmit && tsc -p test && mocha && rollup -c"
    build = recipe(project(scripts=scripts)).build
    assert build == ("npm run build", "npx --no-install tsc -p test")


@pytest.mark.parametrize(
    ("origin", "is_built"),
    [("../dist/a.js", True), ("..", True), ("calc", True), ("../src/a.js", False), ("fs", False)],
)
def test_a_package_is_built_if_a_test_imports_its_output(tmp_path, origin, is_built):
    files = project({"src/a.js": ""}, main="dist/a.js", scripts={"test": "jest", "build": "tsc"})
    Repo(tmp_path, files)
    (tmp_path / "test/new.test.js").write_text(f"require('{origin}');")
    (command,) = recipe(files).build
    script = f'npm() {{ echo "$@"; }}; set -e; {command}'
    said = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True)
    assert said == ("run build\n" if is_built else "")


def test_a_workspace_is_installed_once_and_each_package_with_tests_is_a_suite():
    found = recipe(WORKSPACE)
    assert [command for command in found.setup if "pnpm install" in command] == [
        "pnpm install --no-frozen-lockfile"
    ]
    assert {suite.path for suite in found.suites} == {"packages/app", "packages/ui"}
    assert found.packages == {
        "packages/app": ("packages/ui",),
        "packages/ui": ("packages/util",),
        "packages/util": (),
    }


def test_packages_are_built_in_order_and_by_no_task_runner():
    found = recipe(WORKSPACE)
    assert found.build[:2] == (
        "cd ./packages/util; pnpm run build",
        "cd ./packages/ui; pnpm run build",
    )
    assert "turbo" not in str(found.build + found.suites)


def test_packages_that_depend_on_each_other_are_each_built_once():
    build = recipe(WORKSPACE | member("util", "app", tested=False)).build
    assert sorted(build) == [f"cd ./packages/{n}; pnpm run build" for n in ("app", "ui", "util")]


def test_a_runner_at_the_root_covers_tests_that_no_package_runs():
    files = WORKSPACE | project(scripts={"test": "vitest"})
    assert suites(files) == [(".", "vitest", "pnpm exec vitest run")]
    assert "cd ./packages/util; pnpm run build" in recipe(files).build


def test_only_what_decides_an_install_is_declared():
    def lines(**manifest):
        return declared("package.json", json.dumps(manifest))

    assert lines(version="2.0.0", description="Sums") == set()
    assert lines(dependencies={"a": "2"}) - lines(dependencies={"a": "1"}) == {"a@2"}
    assert lines(overrides={"a": "2"}) - lines(overrides={"a": "1"})


def below(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def test_a_script_that_moves_to_a_folder_has_its_suite_there():
    scripts = {"test": "npm run build && cd server && jest", "build": "tsc"}
    files = project(scripts=scripts) | below("server", project(scripts={}))
    assert suites(files) == [("server", "jest", "npx --no-install jest")]
    assert recipe(files).build == ("npm run build",)
    assert recipe(files).setup[1].startswith("cd ./server; npm install")


def test_a_move_to_a_folder_that_is_built_stays_in_the_command():
    files = project(scripts={"test": "tsc && cd dist && mocha"})
    assert suites(files) == [(".", "mocha", "cd dist && npx --no-install mocha")]


@pytest.mark.parametrize("scripts", [{"prepare": "husky"}, {"test": "cd app && npm test"}])
def test_a_root_with_only_tooling_gives_way_to_the_packages_below(scripts):
    files = {"package.json": json.dumps({"scripts": scripts})}
    files |= below("app", project()) | below("fixtures/one", project())
    assert suites(files) == [("app", "jest", "npx --no-install jest")]
    assert recipe(files).setup[0].startswith("cd ./app; npm install")
    assert recipe(files).untested == ()


def test_an_example_does_not_stand_in_for_a_root_with_another_runner():
    with pytest.raises(NoRecipe):
        recipe(project(scripts={"test": "jasmine"}) | below("example", project()))


@pytest.mark.parametrize("root", [{}, project(scripts={"test": "vitest"})])
def test_a_member_with_another_runner_is_said_to_be_untested(root):
    files = {path: text for path, text in (WORKSPACE | root).items() if "/old/" not in path}
    assert recipe(files).untested == ()
    files |= below("packages/cli", project(name="cli", scripts={"test": "c8 jasmine"}))
    assert recipe(files).untested == ("packages/cli",)


@pytest.mark.parametrize(
    "manifest",
    [
        {"scripts": {"test": "ava && mocha"}},
        {"scripts": {"test": "tape a.js", "test:unit": "mocha"}},
        {"scripts": {"test": "bun test"}, "devDependencies": {"mocha": "11"}},
    ],
)
def test_a_package_with_a_preferred_runner_gets_no_other(manifest):
    assert suites(project(**manifest)) == [(".", "mocha", "npx --no-install mocha")]


def test_each_member_has_its_own_runner():
    files = WORKSPACE | below("packages/cli", project(name="cli", scripts={"test": "c8 ava"}))
    assert suites(files)[-1] == ("packages/cli", "ava", "pnpm exec ava")
    assert len(suites(files)) == 3


def test_bun_is_fetched_at_its_pinned_version_though_npm_installs():
    files = project(
        {"package-lock.json": "", ".bun-version": "1.2.3"}, scripts={"test": "bun test"}
    )
    fetch, install, _ = recipe(files).setup
    assert (fetch.split()[-1], install.split()[:2]) == ("bun@1.2.3", ["npm", "ci"])


@pytest.mark.parametrize(
    ("scripts", "command"),
    [
        ({"test-e2e": "mocha e2e", "test-backend": "node --test test/"}, "node --test test/"),
        ({"test": "c8 node --conditions dev test.js"}, "node --test --conditions dev test.js"),
        ({"test": "node test/index.js", "test:all": "jest"}, "npx --no-install jest"),
        ({"test": "borp -C --check-coverage"}, "npx --no-install borp"),
    ],
)
def test_tests_that_are_called_in_an_unusual_way_are_found(scripts, command):
    assert [each[2] for each in suites(project(scripts=scripts))] == [command]


def test_a_script_that_launches_the_tests_is_not_taken_for_one():
    with pytest.raises(NoRecipe):
        recipe(project(scripts={"test": "node test/run-all.js"}))
