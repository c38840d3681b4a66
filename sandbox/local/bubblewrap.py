"""The bubblewrap command line."""

import functools
import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sandbox.host.toolchains import base_python
from sandbox.limits import GIB, UID
from sandbox.local import as_root
from sandbox.local.view import View

NOBODY = 65534
OLDEST = (0, 5)
"""The oldest supported version of bubblewrap.

Versions before 0.12 follow symbolic links while they make mount points (CVE-2026-87766). That is
not exploitable here: no mount point is ever made in a folder that a sandbox has written.
"""

_ISOLATION = f"""
    --unshare-all --unshare-user --uid {UID} --gid {UID} --cap-drop ALL --hostname sandbox
    --die-with-parent --new-session --as-pid-1
""".split()


@dataclass(frozen=True)
class Overlay:
    """Read-only folders, lowest first, seen as one that can be written."""

    below: Sequence[Path]
    changes: Path
    """The folder whose `home` takes the writes, and whose `work` is for the kernel."""


@dataclass(frozen=True)
class Launch:
    command: list[str]
    descriptors: list[int]


@functools.lru_cache(maxsize=8)
def version(program: str) -> tuple[int, ...]:
    """Return bubblewrap's version, or an empty tuple if it cannot be read."""
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.run([program, "--version"], capture_output=True, timeout=20, env={})
        return tuple(map(int, re.findall(rb"\d+", said.stdout)[:3]))
    return ()


def make_writable(folder: Path) -> None:
    """Make a folder that the sandbox's uid owns."""
    folder.mkdir()
    folder.chmod(0o755)
    if os.geteuid() == 0:
        os.chown(folder, NOBODY, NOBODY)


@contextmanager
def launch(
    program: str,
    view: View,
    command: Sequence[str],
    *,
    writable: Mapping[Path, Path | Overlay],
    readable: Mapping[Path, Path] | None = None,
    options: Sequence[str] = (),
) -> Iterator[Launch]:
    """Yield the bubblewrap command line and the descriptors that it needs, without running it.

    `writable` and `readable` map a path in the sandbox to a folder on the host.
    """
    is_root = os.geteuid() == 0
    sources: list[Path] = []

    def reach(source: Path) -> str:
        """Return the path at which bubblewrap will find a folder or file of the host's."""
        sources.append(source)
        return f"{as_root.STAGE}/{len(sources) - 1}" if is_root else str(source)

    def mount(source: Path | Overlay) -> list[str]:
        if isinstance(source, Path):
            return ["--bind", reach(source)]
        below = [word for layer in source.below for word in ("--overlay-src", reach(layer))]
        changes = reach(source.changes)  # once, since the kernel wants both on one mount
        return [*below, "--overlay", f"{changes}/home", f"{changes}/work"]

    read_only = {path: path for path in view.bound} | dict(readable or {})
    steps = [(place, mount(source)) for place, source in writable.items()]
    steps += [(place, ["--ro-bind", reach(source)]) for place, source in read_only.items()]
    steps += [(link, ["--symlink", target]) for link, target in view.links.items()]
    steps += [(folder, ["--tmpfs"]) for folder in view.covered if folder.is_dir()]
    blanked = {file: b"" for file in view.covered if not file.is_dir()}
    with ExitStack() as stack:
        descriptors = []
        for file, content in (view.written | blanked).items():
            descriptors.append(stack.enter_context(_memory_file(content)))
            steps.append((file, ["--ro-bind-data", str(descriptors[-1])]))
        line = [program, *_ISOLATION, *_system_folders(version(program)), *options]
        for place, step in sorted(steps, key=lambda each: each[0].parts):
            line += [*step, str(place)]
        for folder in (*view.covered - blanked.keys(), "/dev", "/"):
            line += ["--remount-ro", str(folder)]
        prefix = _drop_root_command(sources) if is_root else []
        yield Launch([*prefix, *line, "--chdir", "/", "--", *command], descriptors)


def _system_folders(installed: tuple[int, ...]) -> list[str]:
    nested = ["--disable-userns"] if installed >= (0, 8) else []
    size = ["--size", str(GIB)] if installed >= (0, 7) else []
    return [*nested, "--proc", "/proc", "--dev", "/dev", *size, "--tmpfs", "/dev/shm"]


def _drop_root_command(sources: Sequence[Path]) -> list[str]:
    python = [str(base_python()), "-I", "-S", as_root.__file__]
    return [*python, str(NOBODY), str(len(sources)), *map(str, sources)]


@contextmanager
def _memory_file(content: bytes) -> Iterator[int]:
    with open(os.memfd_create("file"), "wb") as file:
        file.write(content)
        file.seek(0)
        yield file.fileno()
