"""Auditing changed dependencies for the vulnerabilities that the change introduced.

The audits run during set-up, which has the network, and their reports are read afterwards.
"""

import inspect
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from pydantic import ValidationError

from bot.domain import Check
from bot.git import Mirror
from bot.languages.base.audit import (
    Auditor,
    AuditReport,
    InstalledPackage,
    NoReport,
    Pin,
    SavedAudit,
)
from bot.languages.base.paths import nearest, parent
from bot.languages.file_kinds import dependency_file, is_lock_file
from bot.text import listed
from bot.workspace import Recipe, Workspace
from sandbox import Sandbox

_NAME = "audit"
_GUEST = "checks/audit.py"
_REPORT_BYTES = 50_000_000
_Texts = Mapping[str, str]
_Graph = dict[str, set[str]]
"""Each package's direct dependencies. An extra is a node of its own: `requests[socks]`."""


async def with_audit(recipe: Recipe, mirror: Mirror, base: str, manifests: str) -> Recipe:
    """Return the recipe with the audit commands appended. None of them can fail set-up."""
    chosen = auditors(recipe, [change.path for change in await mirror.changes(base, manifests)])
    setup, tools = list(recipe.setup), dict(recipe.tools)
    for auditor in chosen:
        lister = f"checks/installed-{auditor.installer}"
        tools[_GUEST] = files("bot.languages.base").joinpath("audit_guest.py").read_text()
        tools[lister] = _lister(auditor)
        paths = " ".join(f'"$HOME/{path}"' for path in (_GUEST, _report_path(auditor), lister))
        setup += auditor.commands(f"python3 -I {paths}")
    return replace(recipe, setup=tuple(setup), tools=tools)


def auditors(recipe: Recipe, changed: Iterable[str]) -> dict[Auditor, list[str]]:
    """Map each auditor to the changed manifests it covers. Only installs seen in set-up count."""
    setup = [command for command in recipe.setup if "$HOME/checks/" not in command]
    chosen: dict[Auditor, list[str]] = {}
    for path in changed:
        known = kind.find(setup) if (kind := _kind_of(path)) else ()
        able = {each.folder: each for each in known if _covers(each, recipe, path)}
        if folder := nearest(path, able):
            chosen.setdefault(able[folder], []).append(path)
    return chosen


def _kind_of(path: str) -> type[Auditor] | None:
    found = dependency_file(path)
    return found.manager.audit.load() if found and found.manager.audit else None


def _covers(auditor: Auditor, recipe: Recipe, path: str) -> bool:
    """Check whether a manifest or lock file belongs to an install, and not to another project."""
    if _kind_of(path) is not type(auditor):
        return False
    folder = parent(path)
    is_member = folder in recipe.packages and nearest(folder, [auditor.folder]) is not None
    return auditor.IS_GLOBAL or folder == auditor.folder or (is_member and not is_lock_file(path))


def _lister(auditor: Auditor) -> str:
    return Path(inspect.getfile(type(auditor))).with_name("installed.py").read_text()


def _report_path(auditor: Auditor) -> str:
    return f"checks/audit-{auditor.installer}-{quote(auditor.folder, safe='')}.json"


async def audit(workspace: Workspace) -> Check | None:
    """Return the audit check of the changed dependencies, or None if none has changed."""
    if not workspace.disposable:
        return None
    if workspace.for_stranger:
        return Check(name=_NAME, not_run="a stranger's packages are not looked up")
    changes = await workspace.mirror.changes(workspace.base, workspace.installed)
    paths = [change.path for change in changes]
    chosen = auditors(workspace.recipe, paths)
    checks = []
    if chosen:
        async with workspace.checkout() as checkout:
            checks = [await _check(workspace, checkout.sandbox, each) for each in chosen]
    causes = [check.not_run for check in checks if check.not_run]
    covered = {path for own in chosen.values() for path in own}
    if others := [path for path in paths if path not in covered]:
        causes.append(f"no audit is known for how set-up installs {listed(others, 5)}")
    findings = tuple(finding for check in checks for finding in check.findings)
    return Check(name=_NAME, findings=findings, not_run="; ".join(causes))


async def _check(workspace: Workspace, sandbox: Sandbox, auditor: Auditor) -> Check:
    try:
        saved = await _read_saved(sandbox, auditor)
        report = auditor.read_report(saved)
    except NoReport as cause:
        return Check(name=_NAME, not_run=f"{auditor.name}: {cause}")
    before = await _texts(workspace, workspace.base, auditor)
    after = await _texts(workspace, workspace.installed, auditor)
    change = DependencyChange(auditor, before, after, saved.installed)
    gap = ""
    if not change.is_traceable:
        gap = "with no lock file, it cannot be told which packages changed"
    elif names := change.unaudited(report):
        gap = f"not installed, or not in the public index: {listed(names, 5)}"
    return Check.of(_NAME, change.findings(report), gap and f"{auditor.name}: {gap}")


async def _read_saved(sandbox: Sandbox, auditor: Auditor) -> SavedAudit:
    try:
        data = await sandbox.read(f"{sandbox.home}/{_report_path(auditor)}", limit=_REPORT_BYTES)
        return SavedAudit.model_validate_json(data)
    except OSError:
        raise NoReport("it could not be installed or started in set-up") from None
    except ValidationError:
        raise NoReport("unreadable report") from None


async def _texts(workspace: Workspace, rev: str, auditor: Auditor) -> dict[str, str]:
    entries = await workspace.mirror.files(rev)
    covered = (path for path in entries if _covers(auditor, workspace.recipe, path))
    return await workspace.mirror.texts(entries, covered)


class DependencyChange:
    """The packages that a change adds or updates, directly or transitively, in one install.

    `before` and `after` map the paths of its manifests and lock files to their text.
    """

    def __init__(
        self,
        auditor: Auditor,
        before: _Texts,
        after: _Texts,
        installed: Collection[InstalledPackage],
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

    def _pins(self, texts: _Texts) -> dict[Pin, str]:
        locks = filter(is_lock_file, texts)
        return {
            (self._auditor.normalise(name), version): path
            for path in locks
            for name, version in self._auditor.pins(path, texts[path])
        }

    def _declared(self, texts: _Texts, path: str) -> set[str]:
        found = dependency_file(path)
        declared = found.manager.declared if found and found.role != "lock" else None
        return declared.load()(path, texts[path]) if declared else set()


def _matches_pin(pin: Pin, name: str, version: str) -> bool:
    return pin[0] == name and version in ("", pin[1])


def _graph(auditor: Auditor, installed: Iterable[InstalledPackage]) -> _Graph:
    graph: _Graph = {}
    for package in installed:
        name = auditor.normalise(package.name)
        graph.setdefault(name, set())
        for need in package.needs:
            node = auditor.needed_by(name, need)
            graph.setdefault(node, set()).update(auditor.package_names(need))
    return graph


def _reachable(graph: _Graph, roots: Iterable[str], avoiding: Collection[str] = ()) -> set[str]:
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
