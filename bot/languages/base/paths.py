"""Paths inside a repository. They use `/`, and the root is the empty string."""

import posixpath


def join(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def folders_of(path: str) -> list[str]:
    """Return every folder that holds `path`, outermost first, without the root."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]
