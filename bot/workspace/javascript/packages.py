"""What `package.json` files say: each package, and how those of a workspace hang together."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml
from wcmatch import glob

from bot.workspace.ecosystem import Files
from bot.workspace.recipe import NoRecipe

MANIFEST = "package.json"
TEST_FILE = re.compile(
    r"(\.(test|spec)|(^|/)(test|(tests?|specs?|__tests__)/.*))\.[cm]?[jt]sx?$", re.DOTALL
)
_READ = {MANIFEST, "pnpm-workspace.yaml", "pnpm-lock.yaml", "yarn.lock", ".yarnrc.yml"}
_READ |= {".nvmrc", ".node-version", ".tool-versions"}
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")


@dataclass(frozen=True)
class Package:
    folder: str
    """From the repository's root, which is `.`."""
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
        """The files that an import of it, or its programs, lead to."""
        named = [self.manifest.get(key) for key in ("main", "module", "exports", "bin")]
        return set(map(posixpath.normpath, _strings(named)))

    def table(self, key: str) -> dict[str, str]:
        found = self.manifest.get(key)
        items = found.items() if isinstance(found, dict) else ()
        return {name: value for name, value in items if isinstance(value, str)}

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))

    def holds(self, path: str) -> bool:
        return self.folder in (".", path) or path.startswith(f"{self.folder}/")


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) in _READ and "node_modules/" not in path


def parse(text: str) -> dict[str, Any] | None:
    """None unless it is a JSON object."""
    try:
        found = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def declared(path: str, text: str) -> set[str]:
    if posixpath.basename(path) != MANIFEST:
        return {line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"}
    package = Package(".", parse(text) or {})
    others = ("overrides", "resolutions", "pnpm", "workspaces", "packageManager")
    return {f"{name}@{spec}" for name, spec in package.dependencies.items()} | {
        f"{key}: {json.dumps(package.manifest[key], sort_keys=True)}"
        for key in others
        if key in package.manifest
    }


def read_package(files: Files, folder: str) -> Package:
    """An empty one if the folder has no manifest. Raises NoRecipe."""
    path = posixpath.normpath(posixpath.join(folder, MANIFEST))
    if (manifest := parse(files.get(path, "{}"))) is None:
        raise NoRecipe(f"{path} is not a JSON object, so nothing can be installed. Mend it.")
    return Package(folder, manifest)


def test_files(files: Files) -> list[str]:
    return [path for path in files if TEST_FILE.search(path) and "node_modules/" not in path]


def folders_with_packages(files: Files) -> list[str]:
    manifests = (p for p in files if posixpath.basename(p) == MANIFEST and is_manifest(p))
    return sorted(posixpath.dirname(path) or "." for path in manifests)


def members(files: Files, root: Package) -> list[Package]:
    """A workspace's packages, each after those that it depends on."""
    patterns = _workspace_patterns(files, root)
    flags = glob.GLOBSTAR | glob.NEGATE | glob.BRACE
    found = [
        read_package(files, folder)
        for folder in folders_with_packages(files)
        if folder != root.folder
        and root.holds(folder)
        and glob.globmatch(
            posixpath.relpath(f"/{folder}", f"/{root.folder}"), patterns, flags=flags
        )
    ]
    return needed_by(found, found)


def depends_on(package: Package, others: Sequence[Package]) -> list[Package]:
    names = package.dependencies
    return [other for other in others if other.name in names and other is not package]


def needed_by(wanted: Sequence[Package], packages: Sequence[Package]) -> list[Package]:
    """Those, and all that they depend on, dependencies first. Workspaces may have cycles."""
    seen: set[str] = set()

    def visit(package: Package) -> Iterator[Package]:
        if package.folder not in seen:
            seen.add(package.folder)
            for other in depends_on(package, packages):
                yield from visit(other)
            yield package

    return [each for package in wanted for each in visit(package)]


def _workspace_patterns(files: Files, root: Package) -> list[str]:
    found = root.manifest.get("workspaces")
    if (path := root.path("pnpm-workspace.yaml")) in files:
        try:
            found = yaml.safe_load(files[path])
        except (yaml.YAMLError, RecursionError):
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
