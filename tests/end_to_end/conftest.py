"""One service that the tests in this folder share, for as long as they pass."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.command import ForkedService
from tests.world import open_world


class SharedWorld:
    """A world that is started on first use, and again after it has been stopped."""

    def __init__(self):
        self._stack, self._world = ExitStack(), None

    def get(self, tmp_path_factory):
        if not self._world:
            folder = tmp_path_factory.mktemp("world")
            self._world = self._stack.enter_context(open_world(folder, ForkedService))
        return self._world

    def stop(self):
        self._world = None
        self._stack.close()


SHARED = SharedWorld()


@pytest.fixture
def world(tmp_path_factory):
    """Reset and return the shared service. Each test makes a repository of its own."""
    world = SHARED.get(tmp_path_factory)
    world.reset()
    yield world
    assert world.claude.refused == []


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Stop the service after a failure, whose unfinished run would take the next test's script."""
    report = yield
    if report.failed:
        SHARED.stop()
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(nextitem):
    """Stop the service when this folder is done, since even an idle one polls its queues."""
    try:
        return (yield)
    finally:
        if not (nextitem and nextitem.path.is_relative_to(Path(__file__).parent)):
            SHARED.stop()


def pytest_unconfigure():
    SHARED.stop()
