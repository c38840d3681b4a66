"""Tests of the set-up commands that choose a named Go or Rust, with fakes of their tools."""

import subprocess

import pytest

from bot.config import Config
from bot.languages.detect import recipe_for

GO = {"go.mod": "module a\n", "a_test.go": "", ".go-version": "1.23.4"}
RUST = {"Cargo.toml": '[package]\nname = "a"\n', "rust-toolchain": "1.70"}
OWN_GO = "go() { if [ $1 = version ]; then echo go version go1.99.1 linux; else %s; fi; }"
OWN_RUST = "rustc() { echo rustc 1.99.1 x; }; rustup() { %s; }"


@pytest.mark.parametrize(
    ("files", "tool", "version", "fakes", "linked"),
    [
        (GO, "go", "1.98", OWN_GO % "echo /$GOTOOLCHAIN", "/go1.98.0"),
        (GO, "go", "1.99", OWN_GO % "echo /needless", None),
        (GO, "go", "1.98.2", OWN_GO % "false", None),
        (RUST, "rust", "1.98", OWN_RUST % "echo /$2", "/1.98"),
        (RUST, "rust", "1.98", OWN_RUST % "false", None),
    ],
)
def test_a_named_version_is_used_if_it_can_be_had(tmp_path, files, tool, version, fakes, linked):
    recipe = recipe_for(files, Config(versions={tool: version}))
    env = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    subprocess.run(["bash", "-ec", f"{fakes}; {recipe.setup[0]}"], env=env, check=True)

    link = tmp_path / f".pinned-{tool}"
    assert (str(link.readlink()) if link.is_symlink() else None) == linked
    assert recipe.env["PATH"] == f"$HOME/{link.name}/bin:$PATH"
    assert recipe.env.get("GOTOOLCHAIN", "auto") == "auto"
