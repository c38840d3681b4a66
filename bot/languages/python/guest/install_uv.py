"""A script that installs uv in a sandbox with pip's mirror settings. It runs on Python 3.8+.

uv reads none of pip's configuration, and an operator's mirror may be the only way to any package.
"""

from __future__ import annotations

import ast
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

UV = "uv>=0.8,<1"
# By then the build backends could make editable installs, which every tree needs.
_EDITABLE_SINCE = "2022-10-01T00:00:00Z"
_BACKENDS = ("setuptools", "wheel", "flit-core", "poetry-core")
# From the weakest to the strongest, as pip ranks them.
_SECTIONS = ("global", "install", ":env:")
# An address with a login is one of set-up's secrets, so it stays in the environment.
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_PASS_LOGINS = """if [ "$1" = pip ]; then
  case $PIP_INDEX_URL in *@*) export UV_INDEX_URL="${UV_INDEX_URL:-$PIP_INDEX_URL}" ;; esac
  case $PIP_EXTRA_INDEX_URL in *@*)
    export UV_EXTRA_INDEX_URL="${UV_EXTRA_INDEX_URL:-$PIP_EXTRA_INDEX_URL}" ;;
  esac
fi"""


def pip_settings(listing: str) -> dict[str, str]:
    """Parse the output of `pip config list`."""
    lines = [line.partition("=") for line in listing.splitlines()]
    return {
        key[len(section) + 1 :]: ast.literal_eval(value)
        for section in _SECTIONS
        for key, _, value in lines
        if key.startswith(f"{section}.")
    }


def uv_config(pip: dict[str, str], before: str = "") -> str:
    """Render uv.toml. Indexes go to `uv pip` only: for `uv sync` they would outdate a lock file.

    `before` is the date by which packages must have been released, if any.
    """
    pip = {key: _LOGIN.sub("", value) for key, value in pip.items()}
    links = [link for link in pip.get("find-links", "").split() if _exists(link)]
    settings = {
        "index-url": pip.get("index-url"),
        "extra-index-url": [url for url in pip.get("extra-index-url", "").split() if _exists(url)],
        "find-links": links,
        "no-index": pip.get("no-index", "").lower() in ("1", "true", "yes", "on"),
        "index-strategy": pip.get("extra-index-url") and "unsafe-best-match",  # as pip chooses
    }
    lines = [f"allow-insecure-host = {json.dumps(pip.get('trusted-host', '').split())}", "[pip]"]
    lines += [f"{key} = {json.dumps(value)}" for key, value in settings.items() if value]
    if before and before < _EDITABLE_SINCE:
        lines += [f'exclude-newer-package.{name} = "{_EDITABLE_SINCE}"' for name in _BACKENDS]
    return "\n".join(lines) + "\n"


def _exists(location: str) -> bool:
    """Check for a URL or an existing path. pip skips a missing folder, but uv would fail."""
    path = location[len("file://") :] if location.startswith("file://") else location
    return "://" in path or Path(path).exists()


def launcher(pip: dict[str, str]) -> str:
    """Render a wrapper script for uv, with the settings that it takes only from the environment."""
    variables = {
        "SSL_CERT_FILE": pip.get("cert"),
        "SSL_CLIENT_CERT": pip.get("client-cert"),
        "UV_CONSTRAINT": pip.get("constraint"),
        "HTTP_PROXY": pip.get("proxy"),
        "HTTPS_PROXY": pip.get("proxy"),
    }
    lines = [
        f'[ -n "${name}" ] || export {name}={shlex.quote(value)}'
        for name, value in variables.items()
        if value
    ]
    return "\n".join(["#!/bin/sh", *lines, _PASS_LOGINS, 'exec "$HOME/tools/uv/bin/uv" "$@"', ""])


def main() -> int:
    pip, home = [sys.executable, "-m", "pip"], Path.home()
    options = ["--quiet", "--no-cache-dir", "--no-user", "--no-compile", "--only-binary=:all:"]
    with subprocess.Popen([*pip, "install", *options, f"--target={home}/tools/uv", UV]) as install:
        listing = subprocess.run([*pip, "config", "list"], capture_output=True, text=True).stdout
    settings = pip_settings(listing)
    config, program = home / ".config/uv/uv.toml", home / "tools/bin/uv"
    for path in (config, program):
        path.parent.mkdir(parents=True, exist_ok=True)
    if not config.exists():
        config.write_text(uv_config(settings, os.environ.get("UV_EXCLUDE_NEWER", "")))
    program.write_text(launcher(settings))
    program.chmod(0o755)
    return install.returncode


if __name__ == "__main__":
    sys.exit(main())
