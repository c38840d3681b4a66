"""The entry point for one call in a sandbox that is reached only by uploads and commands.

`python3 CALL.run [SPENT...]` answers the request in that archive, and leaves the reply in
CALL.reply, where a dropped connection cannot lose it. A small reply is also printed, in base64.
The file CALL.stop cancels it. SPENT are earlier calls whose files the host has finished with.
"""

import binascii
import os
import pkgutil
import select
import socket
import sys
from contextlib import suppress

from sandbox.guest import worker

_PRINTED_BYTES = 128_000
_FILES = ("zip", "reply", "stop")


def main() -> None:
    archive, *spent = sys.argv
    call = archive.removesuffix(".run")
    request = pkgutil.get_data("sandbox.guest", "request") or b""
    for path in [archive, *(f"{each}.{kind}" for each in spent for kind in _FILES)]:
        with suppress(OSError):
            os.unlink(path)
    ours, theirs = socket.socketpair()
    worker.fork(theirs, {}, without=[ours])
    ours.sendall(request)
    while not select.select([ours], [], [], 0.05)[0]:
        if os.path.exists(f"{call}.stop"):
            ours.shutdown(socket.SHUT_WR)
            break
    reply = ours.makefile("rb").read()
    os.makedirs(os.path.dirname(call), exist_ok=True)  # the command may have removed it
    with open(f"{call}.part", "wb") as file:
        file.write(reply)
    os.rename(f"{call}.part", f"{call}.reply")
    if len(reply) <= _PRINTED_BYTES:
        sys.stdout.buffer.write(binascii.b2a_base64(reply, newline=False))
