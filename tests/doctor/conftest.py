from contextlib import ExitStack

import pytest
from starlette.requests import Request

from bot.doctor.checkup import Checkup
from bot.settings import Settings
from standins import server


class Results(Checkup):
    def __getitem__(self, name):
        (row,) = (row for row in self.rows if row.name == name)
        return row

    def having(self, *statuses):
        return [row.name for row in self.rows if row.status in statuses]

    def said(self, name, status):
        row = self[name]
        assert row.status == status, row
        return f"{row.detail} {row.remedy}"


@pytest.fixture
def checkup():
    results = Results()
    yield results
    assert all(row.remedy for row in results.rows if row.status in ("failed", "warning"))


@pytest.fixture
def configure(monkeypatch, tmp_path):
    """Return a function that loads settings from variables. No setting gets a real address."""

    def load(**variables):
        for name, value in {"REPROBOT_DATA_DIR": tmp_path, **variables}.items():
            monkeypatch.setenv(name, str(value))
        return Settings.load()

    return load


@pytest.fixture
def answering():
    """Return a function that serves a request handler and returns the server's URL."""
    with ExitStack() as stack:

        def start(respond):
            async def app(scope, receive, send):
                if scope["type"] == "http":
                    await respond(Request(scope, receive))(scope, receive, send)

            return stack.enter_context(server.serve(app))

        yield start
