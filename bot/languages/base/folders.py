"""The folders of a repository's packages. The root is `.`."""

from collections.abc import Container, Iterator


def upwards(path: str) -> Iterator[str]:
    """Yield the path, then each folder that holds it, ending with the root."""
    while path not in ("", "."):
        yield path
        path = path.rpartition("/")[0]
    yield "."


def nearest(path: str, folders: Container[str]) -> str | None:
    """Return the innermost of the folders that is or holds `path`."""
    return next((each for each in upwards(path) if each in folders), None)
