"""Sandbox script (Python 3.8 or later) that runs an audit and lists the installed packages.

Arguments: the file to write, a language's installed.py, where its packages are, and the audit.
"""

from __future__ import annotations

import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SECONDS = 180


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
    target, script, where, *words = sys.argv[1:]
    lister = runpy.run_path(script)["installed"]
    Path(target).write_text(json.dumps({**_run(words), "installed": list(lister(where))}))
