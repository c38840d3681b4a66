"""A launcher that drops root before bubblewrap starts: `python as_root.py UID SOURCES COMMAND...`.

Root's bubblewrap would give the sandbox root's files and ignore its process limit, so the uid is
changed first. That uid cannot reach a toolchain or a data folder under a 0700 home, so each of the
SOURCES (a count, then that many paths) is first bound at STAGE/0, STAGE/1 and so on, in a mount
namespace that nothing else sees and that ends with the sandbox.
"""

import ctypes
import os
import sys

STAGE = "/tmp"
_CLONE_NEWNS = 0x20000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000


def main(arguments: list[str]) -> None:
    uid, count = int(arguments[0]), int(arguments[1])
    sources, command = arguments[2 : 2 + count], arguments[2 + count :]
    os.umask(0o022)
    _call("unshare", _CLONE_NEWNS)
    _mount("none", "/", "", _RECURSIVE | _PRIVATE)
    opened = [os.open(source, os.O_PATH) for source in sources]  # they may lie under STAGE
    _mount("tmpfs", STAGE, "tmpfs", 0)
    for number, descriptor in enumerate(opened):
        source, place = f"/proc/self/fd/{descriptor}", f"{STAGE}/{number}"
        (os.mkdir if os.path.isdir(source) else os.mknod)(place)
        _mount(source, place, "", _BIND | _RECURSIVE)
    os.setgroups([])
    os.setgid(uid)
    os.setuid(uid)
    os.execv(command[0], command)


def _mount(source: str, target: str, kind: str, flags: int) -> None:
    _call("mount", *map(os.fsencode, (source, target, kind)), ctypes.c_ulong(flags), None)


def _call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(f"{function}: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except OSError as error:
        sys.exit(f"root could not hand over to an unprivileged user: {error}")
