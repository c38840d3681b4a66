"""Deciding which of an audit's advisories a change introduced. Pure."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from bot.languages.base.audit import Auditor, AuditReport, InstalledPackage, Pin
from bot.languages.file_kinds import dependency_file, is_lock_file

Texts = Mapping[str, str]
Graph = dict[str, set[str]]
"""Each package's direct dependencies. An extra is a node of its own: `requests[socks]`."""


class DependencyChange:
    """The packages that a change adds or updates, directly or transitively, in one install.

    `before` and `after` map the paths of its manifests and lock files to their text.
    """

    def __init__(
        self, auditor: Auditor, before: Texts, after: Texts, installed: Collection[InstalledPackage]
    ) -> None:
        self._auditor = auditor
        self._before, self._after = before, after
        self._graph = _graph(auditor, installed)
        self._had = set(self._pins(before))
        self._locked = {p: path for p, path in self._pins(after).items() if p not in self._had}
        new = {
            entry: path
            for path in sorted(after.keys() & before.keys())
            for entry in self._declared(after, path) - self._declared(before, path)
        }
        met = [entry for entry in new if auditor.is_met(entry, installed)]
        self._asked = {name: new[entry] for entry in met for name in auditor.package_names(entry)}
        self._unmet = {
            name for entry in new.keys() - met for name in auditor.package_names(entry)[:1]
        }
        entries = (entry for path in before for entry in self._declared(before, path))
        old = {name for entry in entries for name in auditor.package_names(entry)}
        # A lock file says exactly what was there. Without one, it is what base's manifests reach.
        kept = set() if self._had else _reachable(self._graph, old, avoiding=self._asked)
        self._brought = {
            name: root
            for root in sorted(self._asked)
            for name in _reachable(self._graph, [root], kept)
        } | {name: name for name in self._asked}

    def findings(self, report: AuditReport) -> Iterator[tuple[str, int, str]]:
        for each in report.advisories:
            name = self._auditor.normalise(each.name)
            if blamed := self._introduced_by(name, each.version):
                path, root = blamed
                package = f"{name} {each.version}".strip()
                through = f", a dependency of {root}," if root != name else ""
                line = _line_of(root, self._after[path], self._before.get(path, ""))
                yield path, line, f"{package}{through} has a known vulnerability: {each.text}"

    def unaudited(self, report: AuditReport) -> list[str]:
        """Return the changed packages that the audit did not cover."""
        locked = {name for name, _ in self._locked}
        wanted = {name for name in self._asked if "[" not in name}
        if not self._auditor.READS_LOCK_FILE:
            skipped = {self._auditor.normalise(name) for name in report.skipped}
            absent = (wanted | locked) - self._graph.keys()
            return sorted(self._unmet | absent | skipped & (self._brought.keys() | locked))
        return sorted(wanted - self._graph.keys() - locked - {name for name, _ in self._had})

    @property
    def is_traceable(self) -> bool:
        """Whether we can tell which packages changed. Not for a new override with no lock file."""
        return bool(self._asked or self._unmet or self._had or self._locked)

    def _introduced_by(self, name: str, version: str) -> tuple[str, str] | None:
        """Return the file and the dependency that bring in this package, if the change added it."""
        locks = [path for pin, path in self._locked.items() if _matches_pin(pin, name, version)]
        if not locks and any(_matches_pin(pin, name, version) for pin in self._had):
            return None
        if root := self._brought.get(name):
            return self._asked[root], root.partition("[")[0]
        return (locks[0], name) if locks else None

    def _pins(self, texts: Texts) -> dict[Pin, str]:
        locks = filter(is_lock_file, texts)
        return {
            (self._auditor.normalise(name), version): path
            for path in locks
            for name, version in self._auditor.pins(path, texts[path])
        }

    def _declared(self, texts: Texts, path: str) -> set[str]:
        found = dependency_file(path)
        declared = found.manager.declared if found and found.role != "lock" else None
        return declared.load()(path, texts[path]) if declared else set()


def _matches_pin(pin: Pin, name: str, version: str) -> bool:
    return pin[0] == name and version in ("", pin[1])


def _graph(auditor: Auditor, installed: Iterable[InstalledPackage]) -> Graph:
    graph: Graph = {}
    for package in installed:
        name = auditor.normalise(package.name)
        graph.setdefault(name, set())
        for need in package.needs:
            node = auditor.needed_by(name, need)
            graph.setdefault(node, set()).update(auditor.package_names(need))
    return graph


def _reachable(graph: Graph, roots: Iterable[str], avoiding: Collection[str] = ()) -> set[str]:
    found: set[str] = set()
    new = set(roots)
    while new := new.difference(found, avoiding):
        found |= new
        new = {need for name in new for need in graph.get(name, ())}
    return found


def _line_of(name: str, text: str, before: str) -> int:
    """Return the number of the first line that names the package, preferring new lines, or 0."""
    spelt = "[-_.]+".join(map(re.escape, re.split(r"[-_.]+", name)))
    pattern, old = re.compile(rf"(?i)(?<![\w-]){spelt}(?![\w-])"), set(before.split("\n"))
    rows = enumerate(text.split("\n"), 1)
    found = [(row in old, number) for number, row in rows if pattern.search(row)]
    return min(found, default=(False, 0))[1]
