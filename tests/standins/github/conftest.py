import pytest

from tests.standins.github.test_api import Scene, staged


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with staged(tmp_path_factory.mktemp("github")) as stage:
        yield stage


@pytest.fixture
def api(stage):
    return Scene(*stage)
