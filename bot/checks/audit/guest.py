"""Sandbox script (Python 3.8 or later) that runs an audit and lists the installed packages.

Arguments: the file to write, the ecosystem, where its packages are, and the audit's command.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

SECONDS = 180
_NEEDS = ("dependencies", "optionalDependencies", "peerDependencies")


def _package(name: object, version: object, needs: list[str], place: str = "") -> dict[str, Any]:
    return {"name": str(name), "version": str(version), "needs": needs, "place": place}


def _python(folder: str) -> Iterator[dict[str, Any]]:
    for each in distributions(path=[folder]):
        yield _package(each.metadata["Name"], each.version, each.requires or [])


def _javascript(folder: str) -> Iterator[dict[str, Any]]:
    for parent, _, _ in os.walk(folder):
        if re.search(r"/node_modules/(@[^/]+/)?[^/]+$", parent):
            with suppress(OSError, ValueError, LookupError, TypeError):
                manifest = json.loads(Path(parent, "package.json").read_bytes())
                needs = [name for key in _NEEDS for name in manifest.get(key) or ()]
                place = os.path.relpath(parent, folder)
                yield _package(manifest["name"], manifest["version"], needs, place)


def _rust(folder: str) -> Iterator[dict[str, Any]]:
    with suppress(OSError):
        for block in Path(folder, "Cargo.lock").read_text("utf-8").split("[[package]]")[1:]:
            fields = dict(re.findall(r'(?m)^(\w+) = "(.*)"', block))
            needs = re.findall(r'(?m)^ "([\w-]+)', block)
            yield _package(fields.get("name"), fields.get("version"), needs)


def _run(command: list[str]) -> dict[str, Any]:
    # To files, since a child that outlives the time limit would hold a pipe open.
    with tempfile.TemporaryDirectory() as scratch:
        out, err = Path(scratch, "out"), Path(scratch, "err")
        env = {**os.environ, "npm_config_cache": scratch, "NO_COLOR": "1"}
        with out.open("wb") as stdout, err.open("wb") as stderr:
            try:
                done = subprocess.run(
                    command, stdout=stdout, stderr=stderr, env=env, timeout=SECONDS
                )
            except subprocess.TimeoutExpired:
                return {"failure": f"it took over {SECONDS // 60} minutes"}
            except OSError:
                return {"failure": "it is not installed"}
        output, errors = (each.read_text("utf-8", "replace") for each in (out, err))
    # A registry's address may hold a secret, for which the whole snapshot would be refused.
    address = r"""\b(https?://)(?:[^\s/"]*@)?([^\s/"]+)[^\s"\\]*"""
    return {
        "exit_code": done.returncode,
        "output": re.sub(rf"{address}/-/npm/", r"\1\2/-/npm/", output),
        "errors": re.sub(address, r"\1\2", errors),
    }


if __name__ == "__main__":
    target, ecosystem, where, *words = sys.argv[1:]
    lister = {"python": _python, "javascript": _javascript, "rust": _rust}[ecosystem]
    Path(target).write_text(json.dumps({**_run(words), "installed": list(lister(where))}))
