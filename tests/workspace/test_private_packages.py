"""Tests of `reprobot prove` on a project that needs a password-protected package index."""

import base64
import io
import json
import shlex
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from standins import rig
from standins.server import serve
from tests.calc import PYTEST
from tests.repos import Repo

PASSWORD = "canary-5f0c1e7d9b3a"
BASIC = base64.b64encode(f"deploy:{PASSWORD}".encode()).decode()
WHEEL = "reprobot_fixture_rates-1.0-py3-none-any.whl"
UV = shlex.quote(str(Path(sys.executable).with_name("uv")))

PRICES = "from rates import TAX\n\n\ndef gross(net):\n    return {}\n"
TEST = "from prices import gross\n\n\ndef test_{}():\n    assert gross({}) == {}\n"
CONFIG = {
    "setup": [
        'echo "Installing from $UV_INDEX_URL"',
        f"{UV} pip install --no-config --python {shlex.quote(sys.executable)} --target ~/site "
        "reprobot-fixture-rates",
    ],
    "env": {"PYTHONPATH": "$HOME/site", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    "test": {"runner": "pytest", "command": PYTEST},
}
MANIFEST = """
    [project]
    name = "prices"
    version = "1"
    dependencies = ["reprobot-fixture-rates"]

    [build-system]
    requires = ["setuptools"]
    build-backend = "setuptools.build_meta"
"""


def wheel():
    info = "reprobot_fixture_rates-1.0.dist-info"
    files = {
        "rates.py": "TAX = 20\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: reprobot-fixture-rates\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def answer(request):
    if request.headers.get("authorization") != f"Basic {BASIC}":
        return Response(status_code=401, headers={"WWW-Authenticate": "Basic"})
    pages = {
        "/simple/reprobot-fixture-rates/": HTMLResponse(f'<a href="/{WHEEL}">{WHEEL}</a>'),
        f"/{WHEEL}": Response(wheel()),
    }
    return pages.get(request.url.path, Response(status_code=404))


@pytest.fixture
def prove(tmp_path):
    def prove(files, variable, password=PASSWORD):
        base = {"prices.py": PRICES.format("net"), "tests/test_free.py": TEST.format("free", 0, 0)}
        repo = Repo(tmp_path / "project", base | files)
        fix = PRICES.format("net + net * TAX // 100")
        repo.commit({"prices.py": fix, "tests/test_tax.py": TEST.format("tax", 100, 120)})
        url = f"{index.replace('://', f'://deploy:{password}@')}/simple"
        (data := tmp_path / "data").mkdir()
        given = {str(repo.path.resolve()): {"secrets": {variable: url}}}
        (data / "repositories.yml").write_text(json.dumps(given))
        # Unconfined, since the local sandbox never reaches the host's loopback.
        options = ["--base", "HEAD~", "--head", "HEAD", "--sandbox", "unconfined", "--json"]
        done = subprocess.run(
            [*rig.REPROBOT, "prove", repo.path, *options],
            env=rig.environment({"REPROBOT_DATA_DIR": str(data)}),
            capture_output=True,
        )
        kept = {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}
        kept |= {"stdout": done.stdout, "stderr": done.stderr}
        telling = [
            where
            for where, content in kept.items()
            if password.encode() in content or BASIC.encode() in content
        ]
        assert telling == [data / "repositories.yml"]
        return json.loads(done.stdout)

    with serve(Starlette(routes=[Route("/{path:path}", answer)])) as index:
        yield prove


@pytest.mark.slow
def test_a_fix_that_needs_a_private_package_is_proved(prove, tmp_path):
    proof = prove({".github/reprobot.yml": json.dumps(CONFIG)}, "UV_INDEX_URL")
    assert (proof["verdict"], proof["reproducers"]) == ("proved", ["tests/test_tax.py::test_tax"])
    assert list((tmp_path / "data").rglob("home/site/rates.py"))
    with closing(sqlite3.connect(tmp_path / "data/reprobot.db")) as database:
        assert "Installing from [redacted]" in "".join(database.iterdump())


@pytest.mark.runners
def test_a_wrong_password_fails_set_up_with_the_cause(prove):
    proof = prove({".github/reprobot.yml": json.dumps(CONFIG)}, "UV_INDEX_URL", "a-wrong-canary")
    (reason,) = proof["reasons"]
    assert (proof["verdict"], reason["code"]) == ("unproved", "setup_failed")
    assert "401" in reason["detail"]


@pytest.mark.runners
@pytest.mark.parametrize("variable", ["PIP_EXTRA_INDEX_URL", "UV_INDEX"])
def test_a_detected_recipe_uses_the_private_index(prove, variable):
    proof = prove({"pyproject.toml": MANIFEST}, variable)
    assert proof["verdict"] == "proved", proof["reasons"]
