"""Parsing package names from manifests and lock files, and following their dependencies. Pure."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bot.checks.audit.reports import InstalledPackage

Pin = tuple[str, str]
Graph = dict[str, set[str]]
"""Each package's direct dependencies. A Python extra is a node of its own: `requests[socks]`."""

_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*) *(?:\[([^]]*)])?(?=$|[\s<>=!~;@(])")
_IN_A_TABLE = re.compile(r"(?:[\w-]+\.dependencies\.)?(.+?)(?:\.(?:version|git|url|path))? = .*")
_NPM_NAME = r"(?:@[\w.~-]+/)?[\w.~-]+"
_ALIAS = rf"(?:{_NPM_NAME}@npm:(?=@?[a-z][\w./-]*@))?"
_PINS = {
    "yarn.lock": rf'(?m)^"?{_ALIAS}({_NPM_NAME})@.*:\n  version:? "?([^"\s]+)',
    "pnpm-lock.yaml": rf"(?m)^  '?/?({_NPM_NAME})[@/](\d[\w.+-]*?)(?:[_(].*)?'?:",
}
_TOML_PIN = r'(?m)^name = "(.+)"\nversion = "(.+)"'


def normalise_name(ecosystem: str, name: str) -> str:
    return canonicalize_name(name) if ecosystem == "python" else name


def package_names(ecosystem: str, declared: str) -> list[str]:
    """Return the package that a manifest entry names, then its extras; nothing for a setting."""
    if ecosystem == "javascript":
        found = re.match(rf"{_ALIAS}({_NPM_NAME})(@|$)", declared)
        is_local = re.search(r"@(workspace|file|link|portal):", declared)
        return [found[1]] if found and not is_local else []
    if ecosystem == "rust":
        renamed = re.search(r"""["']package["']: ["']([\w-]+)""", declared)
        return [renamed[1]] if renamed else re.findall(r"^(?!member )[\w-]+", declared)
    in_table = _IN_A_TABLE.fullmatch(declared)
    if not (found := _REQUIREMENT.match(in_table[1] if in_table else declared)):
        return []
    name, extras = canonicalize_name(found[1]), re.findall(r"[\w.-]+", found[2] or "")
    return [name, *(f"{name}[{canonicalize_name(extra)}]" for extra in extras)]


def is_met(declared: str, installed: Iterable[InstalledPackage]) -> bool:
    """Check whether a Python requirement is installed at a matching version.

    It may not be if set-up skipped its requirements file. One that cannot be parsed counts as met.
    """
    with suppress(ValueError):
        wanted = Requirement(declared.rstrip("\\ "))
        name = canonicalize_name(wanted.name)
        versions = (each.version for each in installed if canonicalize_name(each.name) == name)
        return any(wanted.specifier.contains(each, prereleases=True) for each in versions)
    return True


def pins(ecosystem: str, path: str, text: str) -> set[Pin]:
    """Return the (name, version) pairs in a lock file; none if it cannot be parsed."""
    found: Iterable[Pin] = ()
    if path.endswith(".json"):
        with suppress(ValueError, AttributeError):
            found = list(_npm_pins(json.loads(text)))
    elif path.endswith("Pipfile.lock"):
        with suppress(ValueError, AttributeError):
            found = list(_pipenv_pins(json.loads(text)))
    else:
        pattern = _PINS.get(posixpath.basename(path), _TOML_PIN)
        found = re.findall(pattern, text.replace("\r\n", "\n"))
    return {(normalise_name(ecosystem, name), version) for name, version in found}


def _pipenv_pins(lock: Any) -> Iterator[Pin]:
    for group in lock.keys() - {"_meta"}:
        for name, each in lock[group].items():
            if "version" in each:
                yield name, each["version"].removeprefix("==")


def _npm_pins(lock: Any) -> Iterator[Pin]:
    for place, each in lock.get("packages", {}).items():
        if "node_modules/" in place and "version" in each:
            yield str(each.get("name") or place.rpartition("node_modules/")[2]), each["version"]
    for name, each in lock.get("dependencies", {}).items():
        yield name, str(each.get("version"))
        yield from _npm_pins(each)


def graph_of(ecosystem: str, installed: Iterable[InstalledPackage]) -> Graph:
    graph: Graph = {}
    for package in installed:
        name = normalise_name(ecosystem, package.name)
        graph.setdefault(name, set())
        for need in package.needs:
            extra = re.search(r"""\bextra *== *['"]([\w.-]+)""", need)
            node = f"{name}[{canonicalize_name(extra[1])}]" if extra else name
            graph.setdefault(node, set()).update(package_names(ecosystem, need))
    return graph


def reachable(graph: Graph, roots: Iterable[str], avoiding: Collection[str] = ()) -> set[str]:
    found: set[str] = set()
    new = set(roots)
    while new := new.difference(found, avoiding):
        found |= new
        new = {need for name in new for need in graph.get(name, ())}
    return found


def line_of(name: str, text: str, before: str) -> int:
    """Return the number of the first line that names the package, preferring new lines, or 0."""
    spelt = "[-_.]+".join(map(re.escape, re.split(r"[-_.]+", name)))
    pattern, old = re.compile(rf"(?i)(?<![\w-]){spelt}(?![\w-])"), set(before.split("\n"))
    rows = enumerate(text.split("\n"), 1)
    found = [(row in old, number) for number, row in rows if pattern.search(row)]
    return min(found, default=(False, 0))[1]
