"""Building a Cargo recipe from the config and the repository's Cargo.toml files."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from wcmatch import glob

from bot.config import PATHS, Config, Suite
from bot.languages.base.detector import Files, filled_in, run_in, validate_suite_path
from bot.languages.base.manifests import Table, load_toml, table
from bot.languages.base.paths import join, nearest, parent
from bot.workspace.recipe import Prebuild, Recipe, expand

TOOLCHAIN_FILES = ("rust-toolchain", "rust-toolchain.toml")
_IGNORED = re.compile(r"(^|/)(vendor|node_modules|target|test[-_]?data|fixtures|third[-_]party)/")

_LINK = "$HOME/.pinned-rust"
_PATH = f"{_LINK}/bin:$PATH"
# Every tree gets a copy of `target`, most of which would be incremental and debug data.
_ENV = {"PATH": _PATH, "CARGO_INCREMENTAL": "0", "CARGO_PROFILE_DEV_DEBUG": "0"}


class _Crates:
    """A repository's packages and workspaces, and what they depend on."""

    def __init__(self, files: Files) -> None:
        self.manifests = {
            parent(path): load_toml(text)
            for path, text in sorted(files.items())
            if posixpath.basename(path) == "Cargo.toml" and not _IGNORED.search(path)
        }

    def outermost(self) -> list[str]:
        return [
            folder
            for folder in self.manifests
            if folder == "." or not nearest(posixpath.dirname(folder), self.manifests)
        ]

    def root_of(self, path: str) -> str | None:
        """Return the workspace, or standalone package, that a folder belongs to."""
        own = nearest(path, self.manifests)
        return own and self._roots.get(own, own)

    @cached_property
    def _roots(self) -> dict[str, str]:
        """A map from each package to the first workspace that has it as a member."""
        roots = reversed(self.manifests)
        return {member: root for root in roots for member in self.members(root) if member != root}

    def members(self, root: str, key: str = "members") -> list[str]:
        """Return a workspace's listed packages, its root package, and their path dependencies."""
        manifest = self.manifests[root]
        if "workspace" not in manifest:
            return [root]
        workspace = table(manifest, "workspace")
        listed, excluded = (
            [posixpath.normpath(f"{root}/{each}") for each in _strings(workspace, name)]
            for name in (key, "exclude")
        )
        matched = {*listed, *glob.globfilter(self.manifests, listed)}
        found = [f for f in self.manifests if f in matched]
        found = [f for f in found if f in listed or not nearest(f, excluded)]
        if key != "members":
            return found
        own = [root] if "package" in manifest else []
        found = list(dict.fromkeys([*own, *found]))
        for folder in found:  # the list grows during the loop
            inside = (f for f in self.needs(folder, root) if nearest(f, [root]))
            found += [f for f in inside if f not in found and not nearest(f, excluded)]
        return [folder for folder in found if folder != root or own]

    def needs(self, folder: str, root: str) -> tuple[str, ...]:
        """Return the folders of the repository's own packages that this one depends on."""
        shared = table(self.manifests[root], "workspace", "dependencies")
        patched = dict(_patches(self.manifests[root]))
        found = []
        for name, spec in _dependencies(self.manifests[folder]):
            places = ((folder, spec), (root, shared.get(name)), (root, patched.get(name)))
            paths = [f"{start}/{table(s)['path']}" for start, s in places if "path" in table(s)]
            found += paths[:1]
        return tuple(
            f for f in dict.fromkeys(map(posixpath.normpath, found)) if f in self.manifests
        )

    def is_extension(self, folder: str) -> bool:
        """Check whether a crate is a Python or Node.js extension, mostly tested from there."""
        return any(
            name in ("pyo3", "napi", "neon") for name, _ in _dependencies(self.manifests[folder])
        )


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) in ("Cargo.toml", *TOOLCHAIN_FILES)


def weight(files: Files) -> int:
    """Score Rust by its test files. Files in `src` count only if Rust is the main language."""
    crates = _Crates(files)
    if not crates.manifests:
        return 0
    is_main = "." in crates.manifests and not any(map(crates.is_extension, crates.manifests))
    pattern = re.compile(r"(^|/)(tests|src)/.*\.rs$" if is_main else r"(^|/)tests/.*\.rs$")
    return 1 + sum(1 for path in files if pattern.search(path) and not path.startswith("vendor/"))


def declared(path: str, text: str) -> set[str]:
    manifest = load_toml(text)
    found = [*_dependencies(manifest), *_dependencies(table(manifest, "workspace"))]
    found += _patches(manifest)
    found += (("member", member) for member in _strings(table(manifest, "workspace"), "members"))
    return {f"{name} {json.dumps(spec, sort_keys=True, default=str)}" for name, spec in found}


def detect(files: Files, config: Config) -> Recipe | None:
    crates = _Crates(files)
    if not (config.test or crates.manifests):
        return None
    suites = [
        each for suite in config.test or [Suite()] for each in _complete(files, crates, suite)
    ]
    roots = list(dict.fromkeys(root for suite in suites for root in _roots(crates, suite)))
    setup = _setup(files, roots, suites, config.versions.get("rust"))
    prebuilds = (Prebuild(f"export CARGO_NET_OFFLINE=true; {_compile(each)}") for each in suites)
    packages = {f: crates.needs(f, root) for root in roots for f in crates.members(root)}
    return Recipe(
        setup=tuple(setup) if config.setup is None else config.setup,
        prebuilds=tuple(prebuilds) if config.setup is None else (),
        build=config.build or (),
        env=_ENV | expand(config.env, home="$HOME", path=_PATH),
        suites=tuple(suites),
        needs={} if config.setup else {"cargo": "cargo", "cc": "gcc"},
        packages=packages if len(packages) > 1 else {},
    )


def _complete(files: Files, crates: _Crates, given: Suite) -> Iterator[Suite]:
    """Yield a suite for each package, so that one which fails to build hides no other's tests."""
    path = validate_suite_path(files, given.path)
    if given.command or not crates.manifests:
        yield filled_in(given, "cargo", given.command or "cargo test", path)
        return
    for start in crates.outermost() if path == "." else [path]:
        is_root = "workspace" in crates.manifests.get(start, {})
        members = (
            (crates.members(start, "default-members") or crates.members(start)) if is_root else []
        )
        for folder in members or [start]:
            name = table(crates.manifests.get(folder), "package").get("name")
            only = f" -p {shlex.quote(str(name))}" if is_root and folder == start and name else ""
            yield filled_in(given, "cargo", f"cargo test{only}", folder)


def _roots(crates: _Crates, suite: Suite) -> list[str]:
    if root := crates.root_of(suite.path):
        return [root]
    return [folder for folder in crates.outermost() if nearest(folder, [suite.path])]


def _setup(
    files: Files, roots: Sequence[str], suites: Sequence[Suite], version: str | None
) -> Iterator[str]:
    if version:
        yield f"{_link_toolchain(version)} || true; rustc --version"
    elif roots:
        yield from _install_toolchain(files, roots[0])
    # For the whole workspace, since Cargo resolves all of it to test any part.
    yield from (run_in(root, "cargo fetch") for root in roots)
    yield from map(_compile, suites)


def _compile(suite: Suite) -> str:
    """Return a command that compiles once for all trees. Errors surface when tests run."""
    plain = re.fullmatch(r"(cargo test\b[^;&|]*?)( -- [^;&|]*)?", suite.command or "")
    return run_in(suite.path, f"{plain[1] if plain else 'cargo test'} --no-run || true")


def _install_toolchain(files: Files, folder: str) -> Iterator[str]:
    """Yield a command that installs the pinned toolchain at `_LINK`, unless the sandbox has it."""
    paths = [join(f, name) for f in (folder, ".") for name in TOOLCHAIN_FILES]
    if not (path := next((each for each in paths if each in files), None)):
        return
    settings = table(load_toml(files[path]), "toolchain")
    channel = str(settings.get("channel", "")) if settings else files[path].strip()
    if channel == "stable" or not re.fullmatch(r"\w[\w.-]*", channel):
        return
    components = settings.get("components")
    extras = [f"--component={each}" for each in components] if isinstance(components, list) else []
    advice = (
        f"{path} pins Rust {channel}, which could not be installed. Put that version or rustup "
        f"on the sandbox's PATH, or give `setup` in {PATHS[0]} to use the version that is there."
    )
    yield f"{_link_toolchain(channel, *extras)} || {{ echo {shlex.quote(advice)}; exit 1; }}"


def _link_toolchain(channel: str, *extras: str) -> str:
    options = shlex.join([channel, "--profile=minimal", "--no-self-update", *extras])
    version = re.escape(channel).replace("\\-", "-")
    pattern = f"^rustc {version}[ .]" if channel[0].isdigit() else f"^rustc [0-9.]+-{version}"
    return (
        f"rustc --version | grep -qE {shlex.quote(pattern)} || "
        f"{{ rustup toolchain install {options} && "
        f'ln -sfn "$(rustup run {channel} rustc --print sysroot)" "{_LINK}"; }}'
    )


def _strings(found: Table, key: str) -> list[str]:
    return [str(each) for each in found[key]] if isinstance(found.get(key), list) else []


def _dependencies(manifest: Table) -> Iterator[tuple[str, Any]]:
    for holder in (manifest, *table(manifest, "target").values()):
        for key in table(holder):
            if key.endswith("dependencies"):
                yield from table(holder, key).items()


def _patches(manifest: Table) -> Iterator[tuple[str, Any]]:
    for source in table(manifest, "patch").values():
        yield from table(source).items()
