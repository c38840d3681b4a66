"""Turning the audit reports that set-up saved into one check."""

from pydantic import ValidationError

from bot.checks.audit.change import DependencyChange
from bot.checks.audit.commands import Auditor, auditors
from bot.checks.audit.reports import NoReport, SavedAudit, read_report
from bot.domain import Check
from bot.git import Mirror
from bot.workspace import Workspace
from sandbox import Sandbox

_NAME = "audit"
_REPORT_BYTES = 50_000_000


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
        causes.append(f"no audit is known for how set-up installs {_abbreviated_list(others)}")
    findings = tuple(finding for check in checks for finding in check.findings)
    return Check(name=_NAME, findings=findings, not_run="; ".join(causes))


async def _check(workspace: Workspace, sandbox: Sandbox, auditor: Auditor) -> Check:
    try:
        saved = await _read_saved(sandbox, auditor)
        report = read_report(auditor.installer, saved)
    except NoReport as cause:
        return Check(name=_NAME, not_run=f"{auditor.name}: {cause}")
    before = await _texts(workspace.mirror, workspace.base, auditor)
    after = await _texts(workspace.mirror, workspace.installed, auditor)
    change = DependencyChange(auditor.ecosystem, before, after, saved.installed)
    gap = ""
    if not change.is_traceable:
        gap = "with no lock file, it cannot be told which packages changed"
    elif names := change.unaudited(report):
        gap = f"not installed, or not in the public index: {_abbreviated_list(names)}"
    return Check.of(_NAME, change.findings(report), gap and f"{auditor.name}: {gap}")


async def _read_saved(sandbox: Sandbox, auditor: Auditor) -> SavedAudit:
    try:
        data = await sandbox.read(f"{sandbox.home}/{auditor.report}", limit=_REPORT_BYTES)
        return SavedAudit.model_validate_json(data)
    except OSError:
        raise NoReport("it could not be installed or started in set-up") from None
    except ValidationError:
        raise NoReport("unreadable report") from None


async def _texts(mirror: Mirror, rev: str, auditor: Auditor) -> dict[str, str]:
    entries = await mirror.files(rev)
    return await mirror.texts(entries, filter(auditor.covers, entries))


def _abbreviated_list(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
