import subprocess

import pytest

from standins import rig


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
