"""Tests of finding bumps in manifests and lock files, and of taking them back."""

import pytest

from bot.languages.versions import bumps_in, only_additions

PYPROJECT = '[project]\nname = "own"\nversion = "{}"\ndependencies = [{}]\n'
CARGO = '[package]\nname = "own"\nversion = "{}"\n[dependencies]\n{}\n'
LOCK = '[[package]]\nname = "own"\nversion = "{}"\n[[package]]\nname = "dep"\nversion = "{}"\n'
NPM = '{{"dependencies": {{{}}}}}'


@pytest.mark.parametrize(
    ("path", "old", "new", "names"),
    [
        ("requirements.txt", "My_Dep==1\n", "my-dep==2\n", ["my-dep"]),
        ("requirements.txt", "My_Dep==1\n", "my-dep[socks] == 1  # why\nnew==1\n", []),
        ("requirements.txt", "a==1\nb==1\n", "a==1\n", []),
        ("pyproject.toml", PYPROJECT.format(1, '"dep"'), PYPROJECT.format(2, '"dep"'), []),
        ("pyproject.toml", PYPROJECT.format(1, '"dep"'), PYPROJECT.format(1, '"dep>=2"'), ["dep"]),
        ("package.json", NPM.format('"@a/b": "^1"'), NPM.format('"@a/b": "^2"'), ["@a/b"]),
        ("go.mod", "require x.org/a v1.0.0\n", "require x.org/a/v2 v2.0.0\n", ["x-org/a"]),
        ("go.sum", "x.org/a v1.0.0 h1:a\n", "x.org/a v1.1.0 h1:b\n", []),
        ("Cargo.toml", CARGO.format(1, 'dep = "1"'), CARGO.format(1, 'dep = "2"'), ["dep"]),
        ("Gemfile", "gem 'a', '1'\n", "gem 'a', '2'\n", ["a"]),
        ("uv.lock", LOCK.format(1, 1), LOCK.format(1, 2), ["dep"]),
    ],
)
def test_a_bump_is_another_version_of_a_package_that_base_has(path, old, new, names):
    assert [bump.name for bump in bumps_in({path: (old, new)})] == names


def test_a_release_of_the_project_itself_is_no_bump():
    texts = {
        "Cargo.toml": (CARGO.format(1, ""), CARGO.format(2, "")),
        "Cargo.lock": (LOCK.format(1, 1), LOCK.format(2, 1)),
    }

    assert only_additions(texts) is None


@pytest.mark.parametrize(
    ("path", "form", "old", "new"),
    [
        ("requirements.txt", "dep{}\n{}", "", ">=2,<3"),
        ("pyproject.toml", PYPROJECT.format(2, '"my_dep=={}", {}'), "1.9", "2"),
        ("package.json", '{{"dependencies": {{"dep": "{}"{}}}}}', "^1.0.0", "~2.0.0"),
        ("go.mod", "require x.org/dep {}\n{}", "v1.0.0", "v1.2.0"),
        ("Cargo.toml", CARGO.format(2, 'dep = "{}"\n{}'), "1", "2"),
    ],
)
def test_the_old_side_gets_added_packages_and_no_new_versions(path, form, old, new):
    added = {
        "requirements.txt": "new>=2,<3",
        "pyproject.toml": '"new==2"',
        "package.json": ', "new": "~2.0.0"',
        "go.mod": "require x.org/new v1.2.0",
        "Cargo.toml": 'new = "2"',
    }[path]
    before = form.format(old, "")

    assert only_additions({path: (before, form.format(new, ""))}) == {}
    assert only_additions({path: (before, form.format(new, added))}) == {
        path: form.format(old, added)
    }
