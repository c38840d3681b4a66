"""Sandbox script (Python 3.8 or later) that lists the installed crates for an audit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def installed(folder: str) -> Iterator[dict[str, object]]:
    with suppress(OSError):
        for block in Path(folder, "Cargo.lock").read_text("utf-8").split("[[package]]")[1:]:
            fields = dict(re.findall(r'(?m)^(\w+) = "(.*)"', block))
            name, version = str(fields.get("name")), str(fields.get("version"))
            yield {"name": name, "version": version, "needs": re.findall(r'(?m)^ "([\w-]+)', block)}
