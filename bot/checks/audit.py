"""Vulnerability audits of changed dependencies. They run during set-up, which has the network."""

import inspect
import posixpath
from collections.abc import Iterable
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from pydantic import ValidationError

from bot.checks.dependency_change import DependencyChange
from bot.domain import Check
from bot.git import Mirror
from bot.languages.base.audit import Auditor, NoReport, SavedAudit
from bot.languages.base.folders import nearest
from bot.languages.file_kinds import dependency_file, is_lock_file
from bot.text import listed
from bot.workspace import Recipe, Workspace
from sandbox import Sandbox

_NAME = "audit"
_GUEST = "checks/audit.py"
_REPORT_BYTES = 50_000_000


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
    folder = posixpath.dirname(path) or "."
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
