import pytest

from standins.claude import say, serve


@pytest.fixture(scope="module")
def server():
    with serve() as server:
        yield server


@pytest.fixture
def api(server):
    server.requests.clear()
    server.refused.clear()
    server.script = lambda _: say("Hello")
    return server
