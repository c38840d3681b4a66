import subprocess

import pytest

from bot.config import Config, parse_config
from bot.languages.detect import recipe_for
from bot.languages.rust.recipe import declared
from tests.languages.rust.projects import CALC, manifest


def suites(files, config=b""):
    return [(s.path, s.command) for s in recipe_for(files, parse_config(config)).suites]


def test_a_crate_is_fetched_compiled_and_tested():
    recipe = recipe_for(CALC | {"package.json": "{}", "fuzz/Cargo.toml": manifest()}, Config())

    assert [(s.runner, s.path, s.command) for s in recipe.suites] == [("cargo", ".", "cargo test")]
    assert recipe.setup == ("cargo fetch", "cargo test --no-run || true")
    assert list(recipe.needs) == ["cargo", "cc"]


def test_an_extension_module_is_tested_from_its_own_language():
    files = {f"src/{name}.rs": "" for name in "abc"} | {
        "Cargo.toml": manifest(more='[dependencies]\npyo3 = "1"'),
        "pyproject.toml": '[project]\nname = "a"\n[tool.pytest.ini_options]\n',
        "tests/test_a.py": "",
    }

    assert recipe_for(files, Config()).suites[0].runner == "pytest"


WORKSPACE = """
[workspace]
members = ["crates/*"]
exclude = ["crates/old"]
dependencies.a.path = "crates/a"
"""
MEMBERS = {
    "crates/a/Cargo.toml": manifest("a", "[build-dependencies]\nc.path = '../../c'"),
    "crates/b/Cargo.toml": manifest("b", "[target.x.dependencies]\na.workspace = true"),
    "crates/old/Cargo.toml": manifest("old"),
    "c/Cargo.toml": manifest("c"),
}


def test_each_member_of_a_workspace_is_a_suite_and_knows_what_it_depends_on():
    recipe = recipe_for(MEMBERS | {"Cargo.toml": WORKSPACE}, Config())

    assert recipe.packages == {"crates/a": ("c",), "crates/b": ("crates/a",), "c": ()}
    assert [suite.path for suite in recipe.suites] == list(recipe.packages)
    assert recipe.setup[:2] == ("cargo fetch", "cd ./crates/a; cargo test --no-run || true")


def test_a_root_package_default_members_and_the_config_say_which_are_tested():
    files = MEMBERS | {"Cargo.toml": manifest("top", WORKSPACE)}
    chosen = MEMBERS | {"Cargo.toml": WORKSPACE + 'default-members = ["crates/b"]'}

    assert suites(files)[:2] == [(".", "cargo test -p top"), ("crates/a", "cargo test")]
    assert suites(chosen) == [("crates/b", "cargo test")]
    assert suites(files, b"test: {command: cargo test --all}") == [(".", "cargo test --all")]
    assert recipe_for(files, parse_config(b"test: {path: c}")).setup[0] == "cargo fetch"


@pytest.mark.parametrize(
    "text", ["[package", "workspace = 1", "[workspace]\nmembers = 1\n[target]\na=1"]
)
def test_a_malformed_manifest_is_left_for_cargo_to_explain(text):
    assert suites({"Cargo.toml": text}) == [(".", "cargo test")]
    assert declared("Cargo.toml", text) == set()


def test_only_what_gets_installed_is_declared():
    before = declared("Cargo.toml", manifest(more='[dependencies]\na = "1"\n'))
    after = manifest(more='[dependencies]\na = "1"\n[dev-dependencies]\nb = "2"\n')

    assert declared("Cargo.toml", after.replace("0.1.0", "0.2.0")) - before == {'b "2"'}


@pytest.fixture
def pin(tmp_path):
    """Return a function that runs set-up's first command, with fakes of rustc and rustup."""

    def pin(name, text, rustup):
        command = recipe_for(CALC | {name: text}, Config()).setup[0]
        script = f"set -e; rustc() {{ echo rustc 1.80.1 x; }}; rustup() {{ {rustup}; }}; {command}"
        env = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
        return subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)

    return pin


def test_a_pinned_toolchain_is_installed_unless_it_is_there(pin, tmp_path):
    pinned = '[toolchain]\nchannel = "1.8"\ncomponents = ["rust-src"]\n'

    assert pin("rust-toolchain", "1.80\n", "false").returncode == 0
    done = pin("rust-toolchain.toml", pinned, 'if [ $1 = run ]; then echo /r; else echo "$@"; fi')

    assert done.stdout.startswith("toolchain install 1.8 ")
    assert "--component=rust-src" in done.stdout
    assert str((tmp_path / ".pinned-rust").readlink()) == "/r"


def test_a_toolchain_that_cannot_be_had_is_named(pin):
    done = pin("rust-toolchain", "nightly-2020-01-01", "false")

    assert done.returncode == 1
    assert "rust-toolchain pins Rust nightly-2020-01-01" in done.stdout
