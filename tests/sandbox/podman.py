"""A real Podman with a store of its own, which holds one small Debian image. Nothing is pulled."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

PACKAGES = "ca-certificates,git,procps,python3,python3-venv"
# These work inside a restricted virtual machine too, where Podman's defaults do not.
CONFIG = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=8192:8192"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
tmp_dir = "{folder}/tmp"
"""
WRAPPER = """#!/bin/sh
export CONTAINERS_CONF={folder}/containers.conf
unset CONTAINER_HOST CONTAINER_CONNECTION
exec {podman} --root {folder}/store --runroot {folder}/run "$@"
"""


@dataclass(frozen=True)
class Podman:
    folder: Path
    image = "localhost/small"

    @property
    def program(self):
        return str(self.folder / "podman")

    def __call__(self, *arguments):
        done = subprocess.run([self.program, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout.strip()

    def containers(self, label):
        return self("ps", "--all", "--quiet", f"--filter=label={label}").split()

    @contextmanager
    def remote(self, client, option):
        """Serve the API, and yield a program that runs `client` against it, as from macOS."""
        socket, program = self.folder / "api.sock", self.folder / "client"
        serve = [self.program, "system", "service", "--time=0", f"unix://{socket}"]
        program.write_text(
            f"#!/bin/sh\nunset DOCKER_CONTEXT; export DOCKER_CONFIG={self.folder}\n"
            f'exec {client} {option}=unix://{socket} "$@"\n'
        )
        program.chmod(0o755)
        (self.folder / "config.json").write_text("{}")
        with subprocess.Popen(serve, stderr=subprocess.DEVNULL) as service:
            try:
                while not socket.exists():
                    assert service.poll() is None
                    time.sleep(0.05)
                yield str(program)
            finally:
                service.terminate()
        socket.unlink(missing_ok=True)


def root_file_system(cache):
    """Return an archive of Debian 13, which is made once and kept in `cache`."""
    archive, part = cache / "trixie.tar", cache / "part.tar"
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not archive.exists():
            command = ["mmdebstrap", "--variant=apt", f"--include={PACKAGES}", "trixie", part]
            subprocess.run(command, check=True)
            part.rename(archive)
    return archive


@contextmanager
def open_podman(archive):
    folder = Path(tempfile.mkdtemp(prefix="podman-"))  # short, since sockets go in it
    podman = Podman(folder)
    (folder / "containers.conf").write_text(CONFIG.format(folder=folder))
    (folder / "podman").write_text(WRAPPER.format(folder=folder, podman=shutil.which("podman")))
    (folder / "podman").chmod(0o755)
    try:
        podman("import", "--change=ENV FROM_THE_IMAGE=kept", archive, podman.image)
        yield podman
    finally:
        podman("rm", "--all", "--force")
        podman("rmi", "--all", "--force")
        as_owner = [podman.program, "unshare"] if os.geteuid() else []
        subprocess.run([*as_owner, "rm", "-rf", folder])


@pytest.fixture(scope="session")
def podman(request):
    if sys.platform != "linux":
        pytest.skip("it makes its image with Debian's tools")
    missing = [each for each in ("podman", "runc", "mmdebstrap") if not shutil.which(each)]
    assert not missing, f"`make test-runners` installs {missing}"
    with open_podman(root_file_system(request.config.cache.mkdir("root-file-system"))) as engine:
        yield engine
