import pytest

from tests.world import open_world


@pytest.fixture(scope="session")
def shared_world(tmp_path_factory):
    with open_world(tmp_path_factory.mktemp("world")) as world:
        yield world


@pytest.fixture
def world(shared_world):
    """Reset and return the shared service. Each test makes a repository of its own."""
    shared_world.reset()
    yield shared_world
    assert shared_world.claude.refused == []
