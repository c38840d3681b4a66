"""A real, temporary PostgreSQL server on loopback, from the system's packages."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_NOBODY = 65534  # PostgreSQL refuses to run as root


class Postgres:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names = itertools.count(1)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = str(probe.getsockname()[1])

    def new_database(self) -> str:
        """Create an empty database and return its URL."""
        name = f"test{next(self._names)}"
        self._run("createdb", "-h", "127.0.0.1", "-p", self._port, "-U", "reprobot", name)
        return f"postgresql://reprobot@127.0.0.1:{self._port}/{name}"

    def create(self) -> None:
        self._run("initdb", "--no-sync", "-E", "UTF8", "--locale=C", "-U", "reprobot", "data")

    def start(self) -> None:
        options = f"-h 127.0.0.1 -p {self._port} -k '' -N 200"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "start")

    def crash(self) -> None:
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "stop")

    def _run(self, program: str, *args: str) -> None:
        user = _NOBODY if os.geteuid() == 0 else None
        done = subprocess.run(
            [_find(program), *args],
            cwd=self._folder,
            env={"PATH": os.defpath},
            user=user,
            group=user,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise ChildProcessError(f"{program} failed: {done.stdout}{done.stderr}")


def _find(program: str) -> str:
    """Return the path of a PostgreSQL program. Debian keeps the server's programs off PATH."""
    debians = sorted(map(str, Path("/usr/lib/postgresql").glob(f"*/bin/{program}")))
    if found := next(reversed(debians), None) or shutil.which(program):
        return found
    raise FileNotFoundError(f"{program} is missing. Install the package `postgresql`.")


@contextmanager
def serve() -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory(prefix="reprobot-postgres-") as folder:
        if os.geteuid() == 0:
            os.chown(folder, _NOBODY, _NOBODY)
        server = Postgres(Path(folder))
        server.create()
        server.start()
        try:
            yield server
        finally:
            server.crash()
