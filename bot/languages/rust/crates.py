"""Reading Cargo.toml: packages, workspaces and what they depend on."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from wcmatch import glob

from bot.languages.base.detector import Files
from bot.languages.base.folders import nearest
from bot.languages.base.manifests import Table, load_toml, table

TOOLCHAIN_FILES = ("rust-toolchain", "rust-toolchain.toml")
_IGNORED = re.compile(r"(^|/)(vendor|node_modules|target|test[-_]?data|fixtures|third[-_]party)/")


def declared(path: str, text: str) -> set[str]:
    manifest = load_toml(text)
    found = [*_dependencies(manifest), *_dependencies(table(manifest, "workspace"))]
    found += _patches(manifest)
    found += (("member", member) for member in _strings(table(manifest, "workspace"), "members"))
    return {f"{name} {json.dumps(spec, sort_keys=True, default=str)}" for name, spec in found}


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


class Crates:
    def __init__(self, files: Files) -> None:
        self.manifests = {
            posixpath.dirname(path) or ".": load_toml(text)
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
