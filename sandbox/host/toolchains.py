"""The operator's PATH, made to work for a command that has another home folder."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

TOOLS = ("python3", "node", "cargo", "go", "java", "mvn", "ruby", "uv", "pnpm", "cc", "cmake")
_FOR_VERSION_MANAGERS = re.compile(r"PATH|HOME|([A-Z]+ENV|ASDF|MISE|RUSTUP|CARGO|VOLTA|XDG)_.*")


def base_python() -> Path:
    """Return the interpreter that Reprobot's own virtualenv is based on."""
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    installed = Path(sys.base_prefix, "bin", version)
    return (installed if installed.exists() else Path(sys.executable)).resolve()


def search_path(environ: Mapping[str, str]) -> tuple[Path, ...]:
    """Return PATH without virtualenvs, and with shims replaced by the folders that they lead to."""
    names = filter(_FOR_VERSION_MANAGERS.fullmatch, environ)
    return _search_path(frozenset((name, environ[name]) for name in names))


def locate(tool: str, path: tuple[Path, ...]) -> Path | None:
    found = shutil.which(tool, path=os.pathsep.join(map(str, path)))
    return Path(found).resolve() if found else None


def fingerprint(path: tuple[Path, ...]) -> str:
    """Return a hash that changes when a main tool is added, removed, switched or upgraded."""
    digest = hashlib.sha256()
    for tool in TOOLS:
        if program := locate(tool, path):
            status = program.stat()
            digest.update(repr((program, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()[:16]


def in_virtualenv(folder: Path) -> bool:
    return os.path.exists(folder.parent / "pyvenv.cfg")


@functools.lru_cache(maxsize=8)  # asking a version manager takes a tenth of a second
def _search_path(variables: frozenset[tuple[str, str]]) -> tuple[Path, ...]:
    environ = dict(variables)
    chosen: list[Path] = []
    spare: list[Path] = []
    for entry in filter(os.path.isabs, os.get_exec_path(environ)):
        folder = Path(os.path.realpath(entry))
        if manager := _version_manager(folder, environ):
            chosen += _behind_shims(folder, manager, environ)
        if folder.name == "shims":
            spare += _other_versions(folder.parent)
        else:
            chosen.append(folder)
    system = [Path(entry).resolve() for entry in ("/usr/bin", "/bin")]
    folders = dict.fromkeys([*chosen, *system, base_python().parent, *spare])
    return tuple(each for each in folders if os.path.isdir(each) and not in_virtualenv(each))


def _version_manager(folder: Path, environ: Mapping[str, str]) -> str | None:
    """Return the version manager whose shims are in this folder, or None.

    pyenv and similar tools, asdf and mise keep a `shims` folder; rustup and Volta are installed
    next to their shims.
    """
    if folder.name == "shims":
        name = folder.parent.name.lstrip(".")
        places = [str(folder.parent / "bin"), *os.get_exec_path(environ)]
        return shutil.which(name, path=os.pathsep.join(filter(os.path.isabs, places)))
    return shutil.which("rustup", path=folder) or shutil.which("volta", path=folder)


def _behind_shims(folder: Path, manager: str, environ: Mapping[str, str]) -> Iterator[Path]:
    tools = ["cargo"] if Path(manager).name == "rustup" else TOOLS
    for tool in tools:
        if not os.path.exists(folder / tool):
            continue
        with suppress(OSError, subprocess.SubprocessError):
            # Run in the root folder, so that no project's version file applies.
            answer = subprocess.run(
                [manager, "which", tool],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                cwd="/",
                env=environ,
                timeout=20,
            )
            program = Path(os.fsdecode(answer.stdout).strip())
            if program.is_absolute():
                yield (program.resolve() if in_virtualenv(program.parent) else program).parent


def _other_versions(manager_root: Path) -> list[Path]:
    """List the installed versions' bin folders, newest first, so `python3.12` can be found.

    They go last on PATH.
    """

    def version(folder: Path) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", folder.parent.name)]

    folders = (folder.resolve() for folder in manager_root.glob("versions/*/bin"))
    return sorted(folders, key=version, reverse=True)
