import os
import subprocess

import pytest
from hypothesis import settings

import standins.postgres
from bot.redaction import Redactor
from bot.store import Database, Journal, RunContext
from standins import rig

pytest_plugins = ["tests.proof.fixtures", "tests.workspace.fixtures"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# Before anything is collected, so that no SDK or child process can find a real key or endpoint.
for name in list(os.environ):
    if name.startswith(("ANTHROPIC_", "OPENAI_", "E2B_", "GITHUB_", "GH_", "REPROBOT_")):
        del os.environ[name]
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1,localhost"


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def database(tmp_path):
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
def reprobot(tmp_path):
    def run(*args, stdin=b"", **settings):
        settings = {"REPROBOT_DATA_DIR": str(tmp_path / "data"), **settings}
        done = subprocess.run(
            [*rig.REPROBOT, *map(str, args)],
            env=rig.environment(settings),
            cwd=tmp_path,
            input=stdin,
            capture_output=True,
        )
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run
