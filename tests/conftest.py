import gc
import os
import shutil
import signal
import socket
from functools import cache

import jwt.algorithms
import pytest
from cryptography.hazmat.primitives import serialization
from hypothesis import settings

import standins.postgres
from bot.redaction import Redactor
from bot.store import Database, Journal, RunContext
from standins import rig
from tests.command import run_in_fork, run_in_new_process

pytest_plugins = ["tests.proof.fixtures", "tests.sandbox.podman", "tests.workspace.fixtures"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# Before anything is collected, so that no SDK or child process can find a real key or endpoint.
for name in list(os.environ):
    if name.startswith(rig.REAL_SETTINGS):
        del os.environ[name]
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1,localhost"

# A shell starts its background jobs with Ctrl-C ignored, and child processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Loading an RSA key validates it, which takes longer than most tests, and nearly all use one key.
jwt.algorithms.load_pem_private_key = cache(serialization.load_pem_private_key)
serialization.load_der_private_key = cache(serialization.load_der_private_key)

gc.set_threshold(50_000)  # as `reprobot` does


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    """Give every test the same environment, so that the toolchains are looked up only once."""
    os.environ.pop("PYTEST_CURRENT_TEST", None)


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup():
    os.environ.pop("PYTEST_CURRENT_TEST", None)


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Migrate one database for all the tests to copy, and return its path."""
    path = tmp_path_factory.mktemp("database") / "empty.db"
    Database(f"sqlite:///{path}").close()
    return path


@pytest.fixture
def database(tmp_path, empty_database):
    shutil.copy(empty_database, tmp_path / "test.db")
    database = Database(f"sqlite:///{tmp_path}/test.db")
    yield database
    database.close()


@pytest.fixture
def journal(database):
    return Journal(database, "test-run")


@pytest.fixture
def run_context(database, journal):
    return RunContext(database, journal, Redactor())


@pytest.fixture(scope="session")
def postgres():
    with standins.postgres.serve() as server:
        yield server


@pytest.fixture
def dead_url():
    """Reserve a loopback port on which nothing listens, and return its URL."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def reprobot(tmp_path, request):
    """Return a function that runs the command. Only slow tests pay for a new interpreter."""

    def run(*args, stdin=b"", **settings):
        env = rig.environment({"REPROBOT_DATA_DIR": str(tmp_path / "data"), **settings})
        start = run_in_new_process if request.node.get_closest_marker("slow") else run_in_fork
        code, out, errors = start([*map(str, args)], env, tmp_path, stdin)
        assert "Traceback" not in errors, errors
        return code, out, errors

    return run
