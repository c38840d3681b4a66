import pytest

import standins.e2b
from sandbox.e2b import transport
from tests.sandbox.support import PUBLIC, FakeInternet


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    internet = FakeInternet({"allowed.example": PUBLIC}, {})
    with standins.e2b.serve(tmp_path_factory.mktemp("e2b"), internet=internet) as cloud:
        yield cloud


@pytest.fixture
def cloud(served, monkeypatch):
    monkeypatch.setattr(transport, "POLL_SECONDS", 0.01)
    for record in (served.created, served.snapshots, served.faults.seen, served.faults.injected):
        record.clear()
    yield served
    served.faults.clear()
    left = served.running
    served.kill_sandboxes()
    assert left == []
