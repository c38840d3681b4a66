"""Which of the host's files a local sandbox sees. All are read-only, and at their own paths."""

import functools
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sandbox.host.environment import HostEnvironment
from sandbox.host.package_mirrors import scrubbed
from sandbox.host.toolchains import base_python, in_virtualenv
from sandbox.local.apt import apt_files

_USR = Path("/usr")
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_INSTALLED_PACKAGES = "/var/lib/dpkg/status"
# Bind only these entries of /etc, since it also holds keys and passwords. Debian's launcher for
# Chromium fails unless chromium.d holds some file.
_ETC = """
    apt/keyrings/*.asc apt/keyrings/*.gpg apt/trusted.gpg apt/trusted.gpg.d
    alternatives ca-certificates crypto-policies debian_version fonts java java-* ld.so.* localtime
    magic maven/logging maven/m2.conf m2.conf mime.types os-release perl pki/ca-trust pki/java
    pki/tls/cert.pem pki/tls/certs pki/tls/openssl.cnf protocols python3 python3.* services
    php/*/cli/conf.d php/*/mods-available ssl/ca-bundle.pem ssl/cert.pem ssl/certs ssl/openssl.cnf
    terminfo timezone chromium.d/README
"""
# A folder that holds one of these is a toolchain, which needs more than its programs.
_TOOLCHAIN_MARKS = """
    conda-meta lib/python3*/os.py lib/python2*/os.py lib/pypy3*/os.py include/node lib/node_modules
    pkg/tool lib/rustlib lib/modules jre/lib boot/plexus-classworlds* lib/gradle-* lib/ruby
    share/cmake-* lib/clang lib/gcc Cellar
"""
_PASSWORD_FILES = ("etc/npmrc", "pip.conf", ".condarc", "condarc", "conda-meta/history")


@dataclass(frozen=True)
class View:
    bound: frozenset[Path]
    links: dict[Path, str]
    written: dict[Path, bytes]
    """Files that are copied in with their credentials taken out, or blanked."""
    covered: frozenset[Path]
    """Folders that lie under a bound one and must look empty."""

    def touches(self, folder: Path) -> bool:
        """Check whether the view puts any path at or under `folder`."""
        paths = (*self.bound, *self.links, *self.written)
        return any(path.is_relative_to(folder) for path in paths)


def system_view() -> View:
    """Return the minimal view that can run coreutils."""
    wanted = [Path(each) for each in (*_SYSTEM, "/etc/ld.so.cache")]
    bound = _outermost(path.resolve() for path in wanted if path.exists())
    return View(bound, _links(wanted, bound), {}, frozenset())


def build_view(inherited: HostEnvironment, hidden: Sequence[Path]) -> View:
    home = inherited.home
    own = [Path(sys.prefix)] if sys.prefix != sys.base_prefix else []
    secret = [path.resolve() for path in (*hidden, *own)]
    named = [
        *inherited.mirrors.paths,
        *([Path(inherited.java_home)] if inherited.java_home else []),
    ]
    wanted = [
        path
        for path in (*_tools(inherited.path, home), *named)
        if os.path.exists(path)
        and not _is_personal(real := path.resolve(), home)
        and not any(real.is_relative_to(folder) for folder in secret)
    ]
    files = {path.resolve() for path in named if path in wanted and _is_text(path)}
    real_paths = {path.resolve() for path in wanted} - files
    # Paths in the home folder are bound separately, in case the home has to be covered.
    at_home = {path for path in real_paths if path.is_relative_to(home)}
    bound = _outermost(real_paths - at_home) | _outermost(at_home)
    written = {file: scrubbed(file) for file in files if not _under(file, bound)}
    written |= {file: b"" for file in _password_files(bound) if not _under(file, secret)}
    written |= apt_files()
    covered = _outermost(path for path in secret if _under(path, bound) and _ensure_exists(path))
    if _under(home, bound) and not _under(home, covered):
        covered |= {home}
    return View(bound, _links(wanted, bound), written, covered)


@functools.lru_cache(maxsize=8)
def _tools(path: tuple[Path, ...], home: Path) -> frozenset[Path]:
    wanted = {Path(each) for each in (*_SYSTEM, _INSTALLED_PACKAGES)}
    wanted.update(entry for pattern in _ETC.split() for entry in Path("/etc").glob(pattern))
    wanted.update([*_required_paths(base_python(), home), Path(os.__file__).parent])
    for folder in path:
        if _is_toolchain(folder.parent, home):
            wanted.add(folder.parent)
        else:
            for program in _programs(folder, home):
                wanted.update(_required_paths(program, home))
    return frozenset(wanted)


def _programs(folder: Path, home: Path) -> Iterator[Path]:
    """Yield the programs in a PATH folder that need a bind mount. Its other files stay hidden."""
    personal = folder == home or _is_personal(folder.parent, home)
    system = _is_system(folder, home)
    with suppress(OSError):
        for program in folder.iterdir():
            real = os.path.realpath(program)
            if real.startswith("/usr/") and system:
                continue
            if in_virtualenv(Path(real).parent) or not os.access(real, os.X_OK):
                continue
            # A script that someone keeps in ~/bin may well have a token written into it.
            is_own_script = personal and _owner(Path(real), home) is None
            if _magic(real).startswith(b"\x7fELF" if is_own_script else (b"\x7fELF", b"#!")):
                yield program


def _required_paths(program: Path, home: Path) -> list[Path]:
    owner = _owner(program.resolve(), home)
    return [program, owner] if owner else [program]


def _owner(program: Path, home: Path) -> Path | None:
    """Return the toolchain or node_modules folder that a program belongs to, or None."""
    packages = [folder for folder in program.parents if folder.name == "node_modules"]
    if packages:
        return packages[-1]
    return program.parent.parent if _is_toolchain(program.parent.parent, home) else None


def _is_toolchain(prefix: Path, home: Path) -> bool:
    if _is_personal(prefix, home) or _is_system(prefix, home):
        return False
    with suppress(OSError):
        return any(any(prefix.glob(mark)) for mark in _TOOLCHAIN_MARKS.split())
    return False


def _is_personal(folder: Path, home: Path) -> bool:
    """Check whether a folder may hold private files, and so must never be bound whole."""
    shared = (Path("/etc"), Path("/run"), Path("/tmp"), Path("/var"))
    mixed = (home / ".local", home / ".config", home / ".cargo", *shared)
    return folder != _USR and (home.is_relative_to(folder) or folder in mixed)


def _is_system(folder: Path, home: Path) -> bool:
    """Check whether a folder is already visible: in /usr, and not in the operator's home."""
    return folder.is_relative_to(_USR) and not (_USR in home.parents and _under(folder, [home]))


def _is_text(file: Path) -> bool:
    start = _magic(str(file))
    return bool(start) and b"\0" not in start


def _magic(file: str) -> bytes:
    with suppress(OSError):
        if os.path.isfile(file):
            with open(file, "rb") as program:
                return program.read(64)
    return b""


def _ensure_exists(path: Path) -> bool:
    """Create the path as a folder if it is missing, and return whether it exists.

    Only what exists can be covered, and a folder made later would appear in a running sandbox.
    """
    with suppress(OSError):
        path.mkdir(parents=True)
    return os.path.exists(path)


def _password_files(bound: Iterable[Path]) -> set[Path]:
    """Find the site-wide config files in tools' prefixes, which may hold passwords.

    Their harmless settings are passed as variables instead.
    """
    prefixes = [*bound, Path("/usr/local")]
    files = (os.path.join(prefix, name) for prefix in prefixes for name in _PASSWORD_FILES)
    return {Path(file) for file in files if os.path.isfile(file) and os.path.realpath(file) == file}


def _links(wanted: Iterable[Path], bound: frozenset[Path]) -> dict[Path, str]:
    """Return the symbolic links that lead to the wanted paths, except those in a bound folder."""
    hops = {hop for path in wanted for hop in _symlinks_on_path(path)}
    return {hop: os.readlink(hop) for hop in hops if not _under(hop, bound)}


def _symlinks_on_path(path: Path) -> Iterator[Path]:
    for step in (*reversed(path.parents), path):
        if os.path.islink(step) and os.path.exists(step):
            link = step.parent.resolve() / step.name
            yield link
            yield from _symlinks_on_path(link.parent / os.readlink(link))


def _outermost(paths: Iterable[Path]) -> frozenset[Path]:
    unique = set(paths)
    return frozenset(path for path in unique if unique.isdisjoint(path.parents))


def _under(path: Path, folders: Iterable[Path]) -> bool:
    return not {path, *path.parents}.isdisjoint(folders)
