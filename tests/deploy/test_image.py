"""Builds deploy/Dockerfile with Podman and starts it, on an imported base in place of Debian's."""

import os
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

import standins.claude
import standins.e2b
from bot.github.setup import read_manifest
from sandbox.container.mirrors import trusted_certificates
from standins import rig
from tests.sandbox.podman import PACKAGES
from tests.sandbox.support import needs_bubblewrap

pytestmark = [pytest.mark.runners, pytest.mark.timeout(1200), needs_bubblewrap]

ROOT = Path(__file__).parents[2]
# As bare as Debian's own, but it trusts what this machine does, for a package cache.
BASE = """
FROM {image}
RUN apt-get purge -qq -y --auto-remove {packages}
COPY trusted.pem /opt/
ENV SSL_CERT_FILE=/opt/trusted.pem PIP_CERT=/opt/trusted.pem
"""
# What deploy/compose.yml asks for. The host's network leads to the stand-ins, on its loopback.
CONFINED = "--read-only --tmpfs=/tmp --cap-drop=ALL --security-opt=no-new-privileges --network=host"


@pytest.fixture
def image(podman, tmp_path):
    base = BASE.format(image=podman.image, packages=PACKAGES.replace(",", " "))
    (tmp_path / "Dockerfile").write_text(base)
    (tmp_path / "trusted.pem").write_bytes(trusted_certificates())
    build = ("build", "--format=docker", "--network=host", "--pull-never")
    podman(*build, "--tag=localhost/bare", tmp_path)
    podman(*build, "--from=localhost/bare", f"--file={ROOT}/deploy/Dockerfile", "--tag=app", ROOT)
    return "localhost/app"


def test_the_image_serves_is_healthy_and_stops_cleanly(podman, image, tmp_path):
    socket.create_server(("127.0.0.1", 8000)).close()  # the health check's port has to be free
    with (
        rig.serve_github(tmp_path, read_manifest()) as github,
        standins.claude.serve([]) as claude,
        standins.e2b.serve(tmp_path / "e2b") as cloud,
    ):
        settings = rig.github_settings(github, tmp_path) | rig.claude_settings(claude)
        settings |= rig.e2b_settings(cloud)
        key = settings["REPROBOT_PRIVATE_KEY_FILE"]
        os.chmod(key, 0o644)
        command = [podman.program, "run", "--rm", "--name=app", f"--volume={key}:{key}:ro"]
        command += [*CONFINED.split(), *(f"--env={name}={v}" for name, v in settings.items())]
        command += [image, "serve", "--host=127.0.0.1"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                rig.ServiceProcess(process).wait_for(lambda line: line["event"] == "listening", 200)
                assert httpx.get("http://127.0.0.1:8000/readyz", timeout=60).status_code == 200
                podman("healthcheck", "run", "app")
                assert podman("exec", "app", "id", "-u") == "10001"
                assert "FROM node" in podman("exec", "app", "reprobot", "template", "--print")
            finally:
                podman("stop", "--ignore", "--time=60", "app")
        assert process.returncode == 0
