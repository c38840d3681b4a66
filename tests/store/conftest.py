"""A database of each kind, for the tests that ask for `url` or `either`."""

from contextlib import closing

import pytest

from bot.store import Database


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def either(url):
    with closing(Database(url)) as database:
        yield database
