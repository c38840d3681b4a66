"""Deciding which of an audit's advisories a change introduced. Pure."""

from collections.abc import Collection, Iterator, Mapping

from bot.checks.audit.commands import ECOSYSTEMS
from bot.checks.audit.packages import (
    Pin,
    graph_of,
    is_met,
    line_of,
    normalise_name,
    package_names,
    pins,
    reachable,
)
from bot.checks.audit.reports import AuditReport, InstalledPackage
from bot.languages.package_managers import is_lock_file

Texts = Mapping[str, str]


class DependencyChange:
    """The packages that a change adds or updates, directly or transitively, in one install.

    `before` and `after` map the paths of its manifests and lock files to their text.
    """

    def __init__(
        self, ecosystem: str, before: Texts, after: Texts, installed: Collection[InstalledPackage]
    ) -> None:
        self._ecosystem = ecosystem
        self._kind = ECOSYSTEMS[ecosystem]
        self._before, self._after = before, after
        self._graph = graph_of(ecosystem, installed)
        self._had = set(self._pins(before))
        self._locked = {p: path for p, path in self._pins(after).items() if p not in self._had}
        new = {
            entry: path
            for path in sorted(after.keys() & before.keys())
            for entry in self._declared(after, path) - self._declared(before, path)
        }
        met = [entry for entry in new if ecosystem != "python" or is_met(entry, installed)]
        self._asked = {
            name: new[entry] for entry in met for name in package_names(ecosystem, entry)
        }
        self._unmet = {
            name for entry in new.keys() - met for name in package_names(ecosystem, entry)[:1]
        }
        entries = (entry for path in before for entry in self._declared(before, path))
        old = {name for entry in entries for name in package_names(ecosystem, entry)}
        # A lock file says exactly what was there. Without one, it is what base's manifests reach.
        kept = set() if self._had else reachable(self._graph, old, avoiding=self._asked)
        self._brought = {
            name: root
            for root in sorted(self._asked)
            for name in reachable(self._graph, [root], kept)
        } | {name: name for name in self._asked}

    def findings(self, report: AuditReport) -> Iterator[tuple[str, int, str]]:
        for each in report.advisories:
            name = normalise_name(self._ecosystem, each.name)
            if blamed := self._introduced_by(name, each.version):
                path, root = blamed
                package = f"{name} {each.version}".strip()
                through = f", which {root} brings," if root != name else ""
                line = line_of(root, self._after[path], self._before.get(path, ""))
                yield path, line, f"{package}{through} has a known vulnerability: {each.text}"

    def unaudited(self, report: AuditReport) -> list[str]:
        """Return the changed packages that the audit did not cover.

        pip-audit sees only what is installed. The other tools read the lock file.
        """
        locked = {name for name, _ in self._locked}
        wanted = {name for name in self._asked if "[" not in name}
        if self._ecosystem == "python":
            skipped = {normalise_name("python", name) for name in report.skipped}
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
        return {pin: path for path in locks for pin in pins(self._ecosystem, path, texts[path])}

    def _declared(self, texts: Texts, path: str) -> set[str]:
        return set() if is_lock_file(path) else self._kind.declared(path, texts[path])


def _matches_pin(pin: Pin, name: str, version: str) -> bool:
    return pin[0] == name and version in ("", pin[1])
