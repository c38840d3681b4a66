"""Tests of detected recipes, run with the real pip and uv against an index in a folder."""

import asyncio
import os
import subprocess
import sys
from importlib.metadata import distribution
from zipfile import ZipFile, ZipInfo

import pytest

from bot.config import Config
from bot.git import Entry, Remote
from bot.languages.detect import find_recipe
from bot.workspace import Capture
from tests.repos import Repo
from tests.workspace.providers import shell

pytestmark = pytest.mark.anyio

BACKEND = """\
import os, pathlib, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    source = pathlib.Path("src").resolve()
    (source / "generated.py").write_text(f"word = {pathlib.Path('word').read_text()!r}")
    name = "app-1-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("app.pth", str(source))
        wheel.writestr("app-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: app\\nVersion: 1")
        wheel.writestr("app-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("app-1.dist-info/RECORD", "")
    return name
"""
PYPROJECT = """\
[build-system]
requires = ["backend"]
build-backend = "backend"
[project]
name = "app"
version = "1"
requires-python = ">=3.8"
[dependency-groups]
tests = ["library"]
"""
TEST = """\
import app, generated, library

def test_it():
    print("saw", app.value, generated.word, library.version)
"""


def write_wheel(folder, name, version, files, requires=()):
    info = f"{name}-{version}.dist-info"
    metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
    files = files | {
        f"{info}/METADATA": "\nRequires-Dist: ".join([*metadata, *requires]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
    }
    with ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, content in files.items():
            entry = ZipInfo(path)
            entry.external_attr = 0o100755 << 16
            wheel.writestr(entry, content)
        wheel.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in files))


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """Build wheels of the installed pytest and uv, and of two small packages."""
    folder = tmp_path_factory.mktemp("wheels")
    needs = ("iniconfig", "packaging", "pluggy", "pygments")
    for name in ("pytest", *needs):
        installed = distribution(name)
        # Nothing here highlights any language but these, and the rest take seconds to compile.
        lexers = ("__init__", "_mapping", "python", "diff")
        files = {
            str(file): file.read_binary()
            for file in installed.files
            if file.suffix == ".py" and (file.parent.name != "lexers" or file.stem in lexers)
        }
        write_wheel(folder, name, installed.version, files, needs if name == "pytest" else ())
    uv = distribution("uv")
    program = next(file for file in uv.files if file.parts[-2:] == ("bin", "uv"))
    script = f'#!/bin/sh\nexec "{program.locate().resolve()}" "$@"\n'
    write_wheel(folder, "uv", uv.version, {f"uv-{uv.version}.data/scripts/uv": script})
    write_wheel(folder, "backend", "1", {"backend.py": BACKEND})
    for version in "12":
        write_wheel(folder, "library", version, {"library.py": f"version = {version}"})
    return folder


@pytest.fixture(autouse=True)
def operators_mirror(wheels, monkeypatch):
    for name in os.environ:
        if name.startswith(("PIP_", "UV_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheels))


@pytest.fixture
def repo(tmp_path):
    files = {"pyproject.toml": PYPROJECT, "src/app.py": "value = 1\n", "word": "old"}
    return Repo(tmp_path / "repo", files | {"tests/test_app.py": TEST})


@pytest.fixture
def observe(mirror, prepare):
    """Return a function that gives the output of the repository's test after some changes."""

    async def observe(repo, changes, **config):
        base = await mirror.fetch(Remote(str(repo.path)), "HEAD")
        recipe = await find_recipe(mirror, base, Config(env={"UV_OFFLINE": "1"}, **config))
        workspace = await prepare(repo, recipe)
        entries = {path: Entry("100644", await mirror.store(changes[path])) for path in changes}
        tree = await mirror.with_entries(base, entries)
        async with workspace.checkout(tree) as checkout:
            assert await checkout.build() is None
            output = await shell(checkout, f"{recipe.suites[0].command} -s")
            assert await checkout.capture([]) == Capture(tree, ())
        return output

    return observe


async def test_a_package_is_installed_editable_and_built_again_in_each_tree(repo, observe):
    output = await observe(repo, {"src/app.py": b"value = 2\n", "word": b"new"})
    assert "saw 2 new 2" in output


async def test_a_lock_file_is_honoured(repo, observe, wheels):
    options = ["--no-config", "--offline", "--no-index", "--no-cache", f"--find-links={wheels}"]
    lock = [sys.executable, "-m", "uv", "lock", "--resolution=lowest", *options]
    await asyncio.to_thread(subprocess.run, lock, cwd=repo.path, check=True)
    repo.commit({})
    assert "saw 1 old 1" in await observe(repo, {})


@pytest.mark.slow
async def test_a_given_set_up_lands_in_a_virtualenv_that_has_pytest(tmp_path, observe):
    test = "import library\n\ndef test_it():\n    print(library.__file__)\n"
    repo = Repo(tmp_path / "plain", {"test_it.py": test})
    assert "/home/venv/lib/" in await observe(repo, {}, setup=["pip install library"])
