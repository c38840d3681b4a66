"""A process for each call: it reads one request from a socket and writes one reply."""

import errno
import os
import resource
import socket
import stat
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress

from sandbox.guest.command import GuestCommand
from sandbox.guest.output import Output
from sandbox.guest.stamp import stamp
from sandbox.guest.wire import Header, pack, unpack


def fork(
    caller: socket.socket, limits: Mapping[str, int], *, without: Iterable[socket.socket]
) -> int:
    """Start a worker for `caller`. It closes its copies of the sockets in `without`."""
    with caller:
        if pid := os.fork():
            return pid
        try:
            for each in without:
                each.close()
            _detach_stdio()
            _handle_request(caller, limits)
        finally:
            os._exit(0)


def _detach_stdio() -> None:
    """Point the standard streams at /dev/null.

    Our launcher waits for them to close, and a worker may outlive its call.
    """
    null = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(null, stream)


def _handle_request(caller: socket.socket, limits: Mapping[str, int]) -> None:
    with caller.makefile("rb") as stream:
        request, body = unpack(stream)
    try:
        _apply_limits(limits)
        if request["call"] == "run":
            _run(caller, request, body)
        elif request["call"] == "read":
            caller.sendall(pack({}, _read(request["path"], request["limit"])))
        else:
            _write(request["path"], body)
            caller.sendall(pack({}))
    except OSError as error:
        caller.sendall(pack({"errno": error.errno, "error": error.strerror}))
    except ValueError as error:
        caller.sendall(pack({"errno": errno.EINVAL, "error": str(error)}))


def _apply_limits(limits: Mapping[str, int]) -> None:
    for name, value in limits.items():
        with suppress(ValueError):  # the host's own limit is lower already
            resource.setrlimit(getattr(resource, name), (value, value))


def _run(caller: socket.socket, request: Header, script: bytes) -> None:
    started = time.monotonic()
    output = Output(request["log"], request["log_bytes"], request["keep"])
    command = GuestCommand(script, request["cwd"], {**os.environ, **request["env"]}, output)
    code, killed = command.wait(request["timeout"], caller.fileno())
    seconds = time.monotonic() - started
    reply = {"code": code, "killed": killed, "omitted": output.omitted, "seconds": seconds}
    with suppress(OSError):
        disk = os.statvfs(request["cwd"])
        reply["free"] = disk.f_bavail * disk.f_frsize
    with caller, suppress(ConnectionError):
        caller.sendall(pack({**reply, "stamp": _stamp(request)}, output.kept()))
    command.linger()


def _stamp(request: Header) -> str:
    try:
        return stamp(request["cwd"], _read(request["watch"], request["log_bytes"]))
    except OSError:  # as when nothing is watched
        return ""


def _read(path: str, limit: int) -> bytes:
    with open(path, "rb", opener=_open_regular) as file:
        return file.read(limit)


def _write(path: str, data: bytes) -> None:
    with suppress(FileExistsError):  # a parent is a file: `open` says so more plainly
        os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb", opener=_open_regular) as file:
        file.write(data)


def _open_regular(path: str, flags: int) -> int:
    """Open a path, rejecting pipes and devices, which could block or never end."""
    descriptor = os.open(path, flags | os.O_NONBLOCK, 0o666)
    mode = os.fstat(descriptor).st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise OSError(errno.EINVAL, "Not a regular file")
    return descriptor
