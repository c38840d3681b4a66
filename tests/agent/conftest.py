import pytest

from standins.claude import say, serve
from standins.claude.other_fronts import OTHER_FRONTS


@pytest.fixture(scope="module")
def server():
    with serve(other_fronts=OTHER_FRONTS) as server:
        yield server


@pytest.fixture
def api(server):
    server.requests.clear()
    server.refused.clear()
    server.script = lambda _: say("Hello")
    return server
