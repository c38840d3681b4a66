"""Sandbox script (Python 3.8 or later) that lists the installed packages for an audit."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_NEEDS = ("dependencies", "optionalDependencies", "peerDependencies")


def installed(folder: str) -> Iterator[dict[str, object]]:
    for parent, _, _ in os.walk(folder):
        if re.search(r"/node_modules/(@[^/]+/)?[^/]+$", parent):
            with suppress(OSError, ValueError, LookupError, TypeError):
                manifest = json.loads(Path(parent, "package.json").read_bytes())
                yield {
                    "name": str(manifest["name"]),
                    "version": str(manifest["version"]),
                    "needs": [name for key in _NEEDS for name in manifest.get(key) or ()],
                    "place": os.path.relpath(parent, folder),
                }
