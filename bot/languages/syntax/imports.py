"""Resolving an import to the repository's files, by each language's conventions.

Build settings are not read, so an alias in `tsconfig.json`, say, is only guessed at.
"""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache

from bot.languages.syntax.grammars import grammar_of

_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts", ".json")


def resolve_import(importer: str, spec: str, paths: Collection[str]) -> list[str]:
    """Return the repository's files that an import refers to; none for an external one.

    Pass the same `paths` object each time, since its index is cached.
    """
    resolve = _RESOLVERS.get(grammar_of(importer))
    found = resolve(importer, spec, _files(_IdentityKey(paths))) if resolve else []
    return [path for path in found if path != importer]


class _FileIndex:
    def __init__(self, paths: Collection[str]) -> None:
        self.all = frozenset(paths)
        self.by_name: dict[str, list[str]] = defaultdict(list)
        self.by_folder: dict[str, list[str]] = defaultdict(list)
        for path in sorted(paths):
            folder, _, name = path.rpartition("/")
            self.by_name[name].append(path)
            self.by_folder[folder].append(path)

    def first(self, candidates: Iterable[str]) -> list[str]:
        return next(
            ([path] for path in map(posixpath.normpath, candidates) if path in self.all), []
        )

    def ending(self, tail: str) -> list[str]:
        named = self.by_name.get(posixpath.basename(tail), [])
        return [path for path in named if path == tail or path.endswith(f"/{tail}")]

    def inside(self, folder: str, suffix: str) -> list[str]:
        return [path for path in self.by_folder.get(folder, []) if path.endswith(suffix)]


class _IdentityKey:
    """A cache key that compares paths by identity, so its cost does not grow with their number."""

    def __init__(self, paths: Collection[str]) -> None:
        self.paths = paths
        self._key = id(paths), len(paths)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _IdentityKey) and self._key == other._key


@lru_cache(maxsize=4)
def _files(same: _IdentityKey) -> _FileIndex:
    return _FileIndex(same.paths)


def _nearest(importer: str, found: list[str]) -> list[str]:
    def distance(path: str) -> tuple[int, int]:
        return -len(posixpath.commonpath([importer, path])), path.count("/")

    return sorted(found, key=distance)[:1]


def _python(importer: str, spec: str, files: _FileIndex) -> list[str]:
    name = spec.lstrip(".")
    parts, dots = name.split("."), len(spec) - len(name)
    # The last part may be a name in the module rather than a module.
    stems = ["/".join(parts), "/".join(parts[:-1])]
    endings = ("/__init__.py", ".py", ".pyi")
    if dots:
        folder = posixpath.join(posixpath.dirname(importer) or ".", *[".."] * (dots - 1))
        return files.first(f"{folder}/{stem}{end}" for stem in stems for end in endings)
    for tail in (stem + end for stem in stems if stem for end in endings):
        roots = {path: path.removesuffix(tail) for path in files.ending(tail)}
        # Otherwise `import json` would find any package's own json.py.
        found = [
            p for p, root in roots.items() if not root or f"{root}__init__.py" not in files.all
        ]
        if found:
            return _nearest(importer, found)
    return []


def _script(importer: str, spec: str, files: _FileIndex) -> list[str]:
    def spellings(stem: str) -> list[str]:
        # TypeScript imports a.ts as "a.js".
        bare = posixpath.splitext(stem)[0] if stem.endswith(_SCRIPTS) else stem
        return [stem, *(base + end for base in (bare, f"{stem}/index") for end in _SCRIPTS)]

    if spec.startswith("."):
        return files.first(spellings(posixpath.join(posixpath.dirname(importer), spec)))
    if spec.startswith(("@/", "~/", "src/")):
        tails = spellings(spec.partition("/")[2])
        return _nearest(importer, [path for tail in tails for path in files.ending(tail)])
    return []


def _go(importer: str, spec: str, files: _FileIndex) -> list[str]:
    parts = spec.split("/")
    modules = [path.removesuffix("go.mod") for path in files.by_name.get("go.mod", [])]
    roots = ["", *(root for root in modules if importer.startswith(root))]
    for start in range(1, len(parts)):
        for root in roots:
            if found := files.inside(root + "/".join(parts[start:]), ".go"):
                return [path for path in found if not path.endswith("_test.go")]
    return []


def _rust(importer: str, spec: str, files: _FileIndex) -> list[str]:
    folder, name = posixpath.split(importer)
    heads_folder = name in ("lib.rs", "main.rs", "mod.rs") or folder.endswith(("tests", "bin"))
    here = folder if heads_folder else importer.removesuffix(".rs")
    first, *parts = spec.split("::")
    crates = files.by_name.get("lib.rs", []) + files.by_name.get("main.rs", [])
    if first == "crate":
        inside = [path for path in crates if importer.startswith(posixpath.dirname(path))]
        return _module(posixpath.dirname("".join(_nearest(importer, inside))), parts, files)
    if first == "super":
        while parts[:1] == ["super"]:
            here, parts = posixpath.dirname(here), parts[1:]
        return _module(posixpath.dirname(here), parts, files)
    if first == "self":
        return _module(here, parts, files)
    if own := files.first([f"{here}/{first}.rs", f"{here}/{first}/mod.rs"]):
        return _module(f"{here}/{first}", parts, files) or own
    spelt = (first, first.replace("_", "-"))
    libraries = [path for crate in spelt for path in files.ending(f"{crate}/src/lib.rs")]
    return _module(posixpath.dirname(libraries[0]), parts, files) if libraries else []


def _module(folder: str, parts: list[str], files: _FileIndex) -> list[str]:
    """Return the file of the innermost Rust module on the path that has one."""
    stems = [posixpath.join(folder or ".", *parts[:count]) for count in range(len(parts), -1, -1)]
    endings = (".rs", "/mod.rs", "/lib.rs", "/main.rs")
    return files.first(stem + end for stem in stems for end in endings)


def _java(importer: str, spec: str, files: _FileIndex) -> list[str]:
    parts = spec.split(".")
    for count in range(len(parts), 1, -1):  # what follows a class is nested in it, or a member
        if found := files.ending("/".join(parts[:count]) + ".java"):
            return _nearest(importer, found)
    package = "/" + "/".join(parts)
    folders = [folder for folder in files.by_folder if f"/{folder}".endswith(package)]
    return [path for folder in folders for path in files.inside(folder, ".java")]


def _include(importer: str, spec: str, files: _FileIndex) -> list[str]:
    beside = files.first([posixpath.join(posixpath.dirname(importer), spec)])
    return beside or _nearest(importer, files.ending(spec))


_RESOLVERS = {
    "python": _python,
    "javascript": _script,
    "typescript": _script,
    "tsx": _script,
    "go": _go,
    "rust": _rust,
    "java": _java,
    "c": _include,
    "cpp": _include,
}
