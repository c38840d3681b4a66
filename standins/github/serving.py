"""Start-up and shutdown of the GitHub stand-in."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from standins import server
from standins.github.api import Api
from standins.github.site import GitHub


@contextmanager
def serve(root: Path, *, permissions: Mapping[str, str], events: Sequence[str]) -> Iterator[GitHub]:
    """Yield a GitHub with one App, as its manifest describes it. Repositories go under `root`."""
    github = GitHub(root.resolve(), {"metadata": "read", **permissions}, list(events))
    with server.serve(Api(github)) as github.url, closing(github):
        yield github
