"""Sandbox script (Python 3.8 or later) that lists the installed packages for an audit."""

from __future__ import annotations

from collections.abc import Iterator
from importlib.metadata import distributions


def installed(folder: str) -> Iterator[dict[str, object]]:
    for each in distributions(path=[folder]):
        name, version = str(each.metadata["Name"]), str(each.version)
        yield {"name": name, "version": version, "needs": each.requires or []}
