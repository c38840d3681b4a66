"""What the shims share. It runs in the sandbox, on Python 3.8 or later and nothing else."""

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
    """What the adapter asks for, and the report that goes back."""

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
        """From the repository's root, which is the empty string."""
        relative = os.path.relpath(os.path.realpath(path), self.root)
        return "" if relative == "." else relative

    def step_aside(self) -> None:
        """From here on the tool's name means the real one, also to tests that call it."""
        folders = (each for each in os.get_exec_path() if each != f"{self.folder}/bin")
        os.environ["PATH"] = os.pathsep.join(folders)


def holds(name: str, path: str) -> bool:
    """Whether `name` is that file or folder, or a folder above it."""
    return name in ("", ".") or f"{path}/".startswith(f"{name}/")


def show(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def ending(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with {code}"


def watch(
    command: Sequence[str],
    seconds: float,
    on_line: Callable[[bytes], object],
    env: Mapping[str, str] | None = None,
) -> int | None:
    """The exit code, or None if it was killed because `on_line` returned nothing true in time."""
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env, start_new_session=True
    )
    assert process.stdout
    deadline, pending = time.monotonic() + seconds, b""
    with process.stdout as pipe:
        while time.monotonic() < deadline:
            # Something that it left running may keep the pipe open.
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
        # With the pipe still open, or a test that prints for ever would die of that instead.
        return _finish(process, deadline)


def _finish(process: subprocess.Popen[bytes], deadline: float) -> int | None:
    try:
        return process.wait(max(deadline - time.monotonic(), 0))
    except subprocess.TimeoutExpired:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return None
