import pytest

from bot.config import Config, parse_config
from bot.errors import ConfigError
from bot.languages.detect import recipe_for
from bot.languages.go.recipe import declared

MODULE = {"go.mod": "module example.test/a\n", "a_test.go": ""}


def paths(files):
    return [suite.path for suite in recipe_for(files, Config()).suites]


def test_a_module_is_downloaded_compiled_and_tested_without_vet():
    recipe = recipe_for(MODULE | {"package.json": "{}"}, Config())

    assert [(s.runner, s.command) for s in recipe.suites] == [("go", "go test -vet=off ./...")]
    assert (recipe.setup[0], recipe.needs) == ("go mod download", {"go": "golang-go"})


def test_a_vendored_module_downloads_nothing():
    assert "go mod download" not in recipe_for(MODULE | {"vendor/modules.txt": ""}, Config()).setup


@pytest.mark.parametrize(
    ("pin", "toolchain"), [("1.22.3\n", "go1.22.3+auto"), ("1.19.1", "auto"), ("$(x)", "auto")]
)
def test_a_pinned_version_is_used_if_go_can_fetch_it(pin, toolchain):
    assert recipe_for(MODULE | {".go-version": pin}, Config()).env["GOTOOLCHAIN"] == toolchain


def test_each_module_with_tests_is_a_suite_and_knows_what_it_depends_on():
    files = {
        "a/go.mod": "module example.test/a\n",
        "a/a_test.go": "",
        "b c/go.mod": 'module b\nrequire (\n\t"example.test/a" v0.0.0 // indirect\n)\n',
        "b c/b_test.go": "",
        "tools/go.mod": "module tools\n",
        "a/testdata/go.mod": "",
        "a/testdata/a_test.go": "",
    }

    recipe = recipe_for(files, Config())

    assert paths(files) == ["a", "b c"]
    assert recipe.packages == {"a": (), "b c": ("a",), "tools": ()}
    assert "cd './b c'; go mod download" in recipe.setup
    assert paths(files | {"go.work": "use ./a\n"}) == ["a"]


def test_the_config_has_the_last_word():
    config = parse_config(b"setup: make deps\nenv: {GOFLAGS: -race}\ntest: {command: go test .}")

    recipe = recipe_for(MODULE | {"setup.py": ""}, config)

    assert (recipe.setup, recipe.env["GOFLAGS"]) == (("make deps",), "-race")
    assert [(suite.runner, suite.command) for suite in recipe.suites] == [("go", "go test .")]
    with pytest.raises(ConfigError, match="`nowhere`, which is not a folder"):
        recipe_for(MODULE, parse_config(b"test: {runner: go, path: nowhere}"))


def test_only_what_gets_installed_is_declared():
    text = "module a\ntoolchain go1.22.1\nrequire (\n\tb v1.0.0 // indirect\n)\nretract v0.1.0\n"

    assert declared("go.mod", text) == {"toolchain go1.22.1", "require b v1.0.0"}


def test_a_bracket_on_a_line_of_its_own_does_not_stop_the_reading():
    text = "module a\nrequire\n(\n)\n()\nrequire b v1.0.0\n"

    assert "require b v1.0.0" in declared("go.mod", text)
