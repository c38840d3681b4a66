"""Tests of `system_packages`, with the real apt in the local sandbox and a local archive."""

import hashlib
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from bot.config import Config
from bot.languages.detect import recipe_for
from bot.workspace import Recipe, SetupFailed
from bot.workspace.system_packages import with_system_packages
from sandbox.local import LocalProvider, view
from sandbox.local.apt import apt_files
from tests.repos import Repo
from tests.sandbox.support import PUBLIC, FakeInternet
from tests.workspace.providers import shell

pytestmark = pytest.mark.anyio


def test_packages_come_before_the_rest_of_set_up_and_after_the_virtualenv_on_the_path():
    config = Config(system_packages=["libpq-dev", "g++"], env={"CPATH": "include"})

    recipe = recipe_for({"setup.py": ""}, config)

    assert recipe.setup[0].endswith("libpq-dev g++")
    assert recipe.setup[1:] == recipe_for({"setup.py": ""}, Config()).setup
    path = recipe.env["PATH"].split(":")
    assert path.index("$HOME/venv/bin") < path.index("$HOME/system/bin") < path.index("$PATH")
    assert recipe.env["CPATH"].startswith("include:$HOME/system/")


def test_a_program_that_a_package_brings_need_not_be_there_already():
    recipe = Recipe(needs={"cmake": "cmake", "c++": "g++"})
    assert with_system_packages(recipe, ["g++"]).needs == {"cmake": "cmake"}


def write_package(folder, name, files, fields=""):
    """Write a Debian package, and return its entry for the archive's index."""
    control = f"Package: {name}\nVersion: 1\nArchitecture: all\nDescription: a sample\n{fields}"
    for path, content in {"DEBIAN/control": control.encode(), **files}.items():
        file = folder / name / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            file.symlink_to(content)
        else:
            file.write_bytes(content)
            file.chmod(0o755)
    archive = folder / f"{name}.deb"
    subprocess.run(["dpkg-deb", "--build", folder / name, archive], check=True, capture_output=True)
    data = archive.read_bytes()
    digest = hashlib.sha256(data).hexdigest()
    return f"{control}Filename: {archive.name}\nSize: {len(data)}\nSHA256: {digest}\n\n"


@pytest.fixture
def provider(tmp_path, monkeypatch):
    """Return a provider whose archive has `greet`.

    That needs `libgreet`, which has a C library, and `bash`, which is installed.
    """
    folder = tmp_path / "archive"
    folder.mkdir()
    compiler = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", folder / "library"]
    subprocess.run(compiler, input=b"int greeting(void) { return 42; }", check=True)
    library = {
        "usr/lib/any-linux-gnu/libgreet.so.1": (folder / "library").read_bytes(),
        "usr/lib/any-linux-gnu/libgreet.so": "/usr/lib/any-linux-gnu/libgreet.so.1",
        "usr/include/greet.h": b"int greeting(void);",
    }
    program = {"bin/greet": b"#!/bin/sh\necho hello\n"}
    index = write_package(folder, "greet", program, "Depends: libgreet, bash\n")
    (folder / "Packages").write_text(index + write_package(folder, "libgreet", library))
    (tmp_path / "sources.list").write_text("deb [trusted=yes] http://packages.example/ ./\n")
    copies = {
        Path("/etc/apt", path.relative_to(tmp_path)): data
        for path, data in apt_files(tmp_path).items()
    }
    monkeypatch.setattr(view, "apt_files", lambda: copies)
    for name in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        internet = FakeInternet({"packages.example": PUBLIC}, {80: server.server_port})
        yield LocalProvider(tmp_path / "sandboxes", internet=internet)
        server.shutdown()


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", {"a.c": "#include <greet.h>\nint main() { return greeting(); }"})


@pytest.mark.runners
async def test_programs_headers_and_libraries_are_there_in_every_tree(prepare, repo):
    recipe = with_system_packages(Recipe(setup=("cc a.c -lgreet -o ~/a",)), ["greet", "bash"])
    workspace = await prepare(repo, recipe)

    async with workspace.checkout() as checkout:
        assert await shell(checkout, "greet; ~/a || echo $?") == "hello\n42"


@pytest.mark.runners
async def test_a_package_that_does_not_exist_is_named(prepare, repo):
    with pytest.raises(SetupFailed, match=r"apt cannot fetch gret\. Check `system_packages`"):
        await prepare(repo, with_system_packages(Recipe(), ["gret", "bash"]))
