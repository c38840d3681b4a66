"""Code that the shims share. It runs in the sandbox, on Python 3.8 or later with no packages."""

from __future__ import annotations

import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

_LONGEST_LINE = 65_536


class Orders:
    """The adapter's options for this test run, and the writer of its report."""

    def __init__(self, folder: str) -> None:
        with open(f"{folder}/orders.json") as file:
            given = json.load(file)
        self.folder = folder
        self.root: str = os.path.realpath(given["root"])
        self.seconds: float = given["seconds"]
        self.names: list[str] | None = given["names"]
        self.watcher = f"{folder}/watch"
        self.too_long = f"The test timed out after {self.seconds:g} seconds."

    def report(self, **record: Any) -> None:
        # One write to a file in append mode, since several packages are tested at once.
        with open(f"{self.folder}/report.jsonl", "ab", buffering=0) as file:
            file.write(json.dumps(record).encode() + b"\n")

    def inside(self, path: str) -> str:
        """Return the path relative to the repository's root, which is the empty string."""
        relative = os.path.relpath(os.path.realpath(path), self.root)
        return "" if relative == "." else relative

    def remove_shim_from_path(self) -> None:
        """Remove the shim from PATH, so that later calls, tests' too, reach the real tool."""
        folders = (each for each in os.get_exec_path() if each != f"{self.folder}/bin")
        os.environ["PATH"] = os.pathsep.join(folders)


def holds(name: str, path: str) -> bool:
    """Check whether `name` is `path`, or a folder above it."""
    return name in ("", ".") or f"{path}/".startswith(f"{name}/")


def show(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def describe_exit(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with {code}"


def watch(
    command: Sequence[str],
    seconds: float,
    on_line: Callable[[bytes], object],
    env: Mapping[str, str] | None = None,
) -> int | None:
    """Run a command, pass each output line to `on_line`, and return the exit code.

    A true value from `on_line` resets the timeout. On timeout, kill the command and return None.
    """
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env, start_new_session=True
    )
    assert process.stdout
    deadline, pending = time.monotonic() + seconds, b""
    with process.stdout as pipe:
        while time.monotonic() < deadline:
            # A leftover child process may keep the pipe open.
            has_ended = process.poll() is not None
            if not select.select([pipe], [], [], 0.1)[0]:
                if has_ended:
                    break
                continue
            if not (data := os.read(pipe.fileno(), _LONGEST_LINE)):
                break
            *lines, pending = (pending + data).split(b"\n")
            if len(pending) > _LONGEST_LINE:
                lines, pending = [*lines, pending], b""
            for line in lines:
                if on_line(line + b"\n"):
                    deadline = time.monotonic() + seconds
        if pending:
            on_line(pending + b"\n")
        # Keep the pipe open, or a test that prints forever would die of SIGPIPE, not time out.
        return _finish(process, deadline)


def _finish(process: subprocess.Popen[bytes], deadline: float) -> int | None:
    try:
        return process.wait(max(deadline - time.monotonic(), 0))
    except subprocess.TimeoutExpired:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return None
