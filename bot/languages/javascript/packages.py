"""Reading `package.json` files: each package, and the dependencies within a workspace."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wcmatch import glob

from bot.languages.base.detector import Files
from bot.languages.base.manifests import load_json
from bot.languages.base.paths import join, nearest, parent, upwards
from bot.workspace.recipe import NoRecipe
from bot.yamlfile import YamlError, load_yaml

MANIFEST = "package.json"
CODE = r"\.[cm]?[jt]sx?$"
_TEST_FILE = re.compile(rf"(\.(test|spec)|(^|/)(test|(tests?|specs?|__tests__)/.*)){CODE}", re.S)
_READ = {MANIFEST, "pnpm-workspace.yaml", "pnpm-lock.yaml", "yarn.lock", ".yarnrc.yml"}
_READ |= {".nvmrc", ".node-version", ".bun-version", ".tool-versions"}
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")


@dataclass(frozen=True)
class Package:
    folder: str
    """The path from the repository's root, which is `.`."""
    manifest: Mapping[str, Any]

    @property
    def name(self) -> str:
        return str(self.manifest.get("name") or "")

    @property
    def scripts(self) -> dict[str, str]:
        return self.table("scripts")

    @property
    def dependencies(self) -> dict[str, str]:
        return {name: spec for key in _DEPENDENCIES for name, spec in self.table(key).items()}

    @property
    def entry_points(self) -> set[str]:
        """The files that `main`, `module`, `exports` and `bin` point to."""
        named = [self.manifest.get(key) for key in ("main", "module", "exports", "bin")]
        return set(map(posixpath.normpath, _strings(named)))

    def table(self, key: str) -> dict[str, str]:
        found = self.manifest.get(key)
        items = found.items() if isinstance(found, dict) else ()
        return {name: value for name, value in items if isinstance(value, str)}

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) in _READ and "node_modules/" not in path


def parse(text: str) -> dict[str, Any] | None:
    """Parse a manifest. Returns None unless it is a JSON object."""
    found = load_json(text.removeprefix("\ufeff"))
    return found if isinstance(found, dict) else None


def declared(path: str, text: str) -> set[str]:
    package = Package(".", parse(text) or {})
    others = ("overrides", "resolutions", "pnpm", "workspaces", "packageManager")
    return {f"{name}@{spec}" for name, spec in package.dependencies.items()} | {
        f"{key}: {json.dumps(package.manifest[key], sort_keys=True)}"
        for key in others
        if key in package.manifest
    }


def read_package(files: Files, folder: str) -> Package:
    """Read a folder's package, empty if it has no manifest. Raises NoRecipe for an invalid one."""
    path = join(folder, MANIFEST)
    if (manifest := parse(files.get(path, "{}"))) is None:
        raise NoRecipe(f"{path} is not a JSON object, so nothing can be installed. Fix it.")
    return Package(folder, manifest)


def test_files(files: Files) -> list[str]:
    return [path for path in files if _TEST_FILE.search(path) and "node_modules/" not in path]


def folders_with_packages(files: Files) -> list[str]:
    manifests = (p for p in files if posixpath.basename(p) == MANIFEST and is_manifest(p))
    return sorted(parent(path) for path in manifests)


class PackageIndex:
    """An index of a repository's packages, tests and folders, shared by all its suites."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.packages = dict.fromkeys(folders_with_packages(files))
        self.tests = test_files(files)
        self.tested_folders = {folder for test in self.tests for folder in upwards(test)}
        self.names_in: dict[str, set[str]] = {}
        """The files and folders directly in each folder."""
        for path in {each for file in files for each in upwards(file)} - {"."}:
            folder, _, name = path.rpartition("/")
            self.names_in.setdefault(folder or ".", set()).add(name)
        self._members: dict[str, dict[str, Package]] = {}

    def members(self, root: str) -> Mapping[str, Package]:
        """Return a workspace's packages by folder, each after those that it depends on."""
        if root not in self._members:
            found = list(self._listed(read_package(self.files, root)))
            self._members[root] = {each.folder: each for each in needed_by(found, found)}
        return self._members[root]

    def _listed(self, root: Package) -> Iterator[Package]:
        if not (patterns := _workspace_patterns(self.files, root)):
            return
        matcher = glob.compile(patterns, flags=glob.GLOBSTAR | glob.NEGATE | glob.BRACE)
        for folder in (each for each in self.packages if nearest(each, [root.folder])):
            inside = posixpath.relpath(f"/{folder}", f"/{root.folder}")
            if folder != root.folder and matcher.match(inside):
                yield read_package(self.files, folder)


def depends_on(wanted: Sequence[Package], others: Sequence[Package]) -> dict[str, list[Package]]:
    """Map the folder of each wanted package to those of `others` that it depends on, in order."""
    places: dict[str, list[int]] = {}
    for place, other in enumerate(others):
        places.setdefault(other.name, []).append(place)

    def of(package: Package) -> list[Package]:
        found = sorted(place for name in package.dependencies for place in places.get(name, ()))
        return [others[place] for place in found if others[place] is not package]

    return {package.folder: of(package) for package in wanted}


def needed_by(wanted: Sequence[Package], packages: Sequence[Package]) -> list[Package]:
    """Return the wanted packages and their transitive dependencies, dependencies first.

    Workspaces may have cycles.
    """
    needs = depends_on([*packages, *wanted], packages)
    seen: set[str] = set()

    def visit(package: Package) -> Iterator[Package]:
        if package.folder not in seen:
            seen.add(package.folder)
            for other in needs[package.folder]:
                yield from visit(other)
            yield package

    return [each for package in wanted for each in visit(package)]


def _workspace_patterns(files: Files, root: Package) -> list[str]:
    found = root.manifest.get("workspaces")
    if (path := root.path("pnpm-workspace.yaml")) in files:
        try:
            found = load_yaml(files[path])
        except YamlError:
            raise NoRecipe(f"{path} is not valid YAML, so its packages are unknown.") from None
    found = found.get("packages") if isinstance(found, dict) else found
    patterns = [each for each in found if isinstance(each, str)] if isinstance(found, list) else []
    return [re.sub(r"^(!?)\./", r"\1", pattern).rstrip("/") for pattern in patterns]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
