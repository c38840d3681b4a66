"""Packaging of sandbox.guest as a zip archive to run in a sandbox."""

import functools
import io
import zipfile
from importlib import resources


def guest_archive(entry: str, request: bytes = b"") -> bytes:
    """Return a runnable zip archive that calls `main` in the guest's module `entry`."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("__main__.py", f"from sandbox.guest.{entry} import main\nmain()\n")
        archive.writestr("sandbox/__init__.py", "")
        archive.writestr("sandbox/guest/request", request)
        for name, content in _modules().items():
            archive.writestr(f"sandbox/guest/{name}", content)
    return buffer.getvalue()


@functools.cache
def _modules() -> dict[str, bytes]:
    sources = resources.files("sandbox.guest").iterdir()
    return {each.name: each.read_bytes() for each in sources if each.name.endswith(".py")}
