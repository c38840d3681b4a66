import socket

import pytest


@pytest.fixture
def dead_registry():
    """The URL of a port of our own that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
