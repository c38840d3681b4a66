"""Tests of the container provider that need no engine."""

import pytest

from sandbox import CLOSED, ProviderDown, SandboxUnavailable
from sandbox.container import ContainerProvider
from sandbox.container.engine import Engine
from sandbox.container.mirrors import copy_mirrors
from sandbox.container.provider import are_applied
from sandbox.limits import ResourceLimits

pytestmark = pytest.mark.anyio

STOPPED = "echo Cannot connect to the Docker daemon >&2; exit 1"


def install(folder, **scripts):
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)


async def test_the_first_engine_that_answers_is_used(tmp_path):
    install(tmp_path, docker=STOPPED, podman="true")
    assert (await Engine.find(None, {"PATH": str(tmp_path)})).name == "podman"


@pytest.mark.parametrize(
    ("scripts", "chosen", "said"),
    [
        ({}, None, "needs Docker or Podman"),
        ({"podman": "true"}, "dokcer", "REPROBOT_CONTAINER_ENGINE is dokcer"),
        ({"docker": STOPPED}, None, "Cannot connect to the Docker daemon\nStart the engine"),
        ({"docker": "test $1 = version"}, None, "no image .* `reprobot template --sandbox cont"),
    ],
)
async def test_the_probe_says_what_is_missing(tmp_path, monkeypatch, scripts, chosen, said):
    install(tmp_path, **scripts)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxUnavailable, match=said) as raised:
        await ContainerProvider(engine=chosen, fetch_image=False).probe()
    assert not raised.value.is_transient


async def test_a_slow_start_is_transient_and_not_blamed_on_the_image(tmp_path, monkeypatch):
    cases = """image) echo '[{"Id": "1"}]' ;; run) while read -r _; do :; done ;;"""
    install(tmp_path, docker=f"case $1 in {cases} esac")
    monkeypatch.setattr("sandbox.container.attached.QUICK_SECONDS", 0.2)
    with pytest.raises(ProviderDown, match=r"did not start within 0\.2 seconds") as raised:
        async with ContainerProvider(engine=str(tmp_path / "docker")).start(CLOSED):
            pass
    assert "needs bash" not in str(raised.value)


@pytest.mark.parametrize(
    ("said", "applied"),
    [
        ("4294967296\n2048\n", True),
        ("max\n2048\n", False),
        ("9223372036854771712\n2048\n", False),
        ("4294967296\n18000\n", False),
        ("", False),
    ],
)
def test_limits_that_the_engine_ignored_are_noticed(said, applied):
    assert are_applied(ResourceLimits(), said) == applied


def test_files_that_settings_name_are_copied_and_folders_are_left_out(tmp_path):
    file = tmp_path / "my pins.txt"
    file.write_text("a @ https://me:hunter2@packages.example/a.whl")
    settings = {
        "PIP_CONSTRAINT": str(file),
        "UV_CONSTRAINT": file.as_uri(),
        "PIP_EXTRA_INDEX_URL": f"{tmp_path.as_uri()} https://mirror.example/simple",
        "PIP_FIND_LINKS": str(tmp_path),
        "GOPROXY": "https://mirror.example,direct",
        "COREPACK_INTEGRITY_KEYS": "",
        "SSL_CERT_DIR": str(tmp_path),
    }
    copied = copy_mirrors(settings, "/in")
    [(place, content)] = copied.files.items()
    assert copied.env == {
        "PIP_CONSTRAINT": place,
        "UV_CONSTRAINT": f"file://{place}",
        "PIP_EXTRA_INDEX_URL": "https://mirror.example/simple",
        "GOPROXY": "https://mirror.example,direct",
        "COREPACK_INTEGRITY_KEYS": "",
    }
    assert (place[:4], content) == ("/in/", b"a @ https://packages.example/a.whl")
    assert copied.left_out == ["PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"]
