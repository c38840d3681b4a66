"""Pure checks of the App's permissions, events and installations against app.yml."""

from collections.abc import Mapping, Sequence
from typing import Any

from bot.doctor.checkup import Diagnosis, Status
from bot.github.models import Grant, Registration
from bot.report.figures import count

Manifest = Mapping[str, Any]

_LEVELS = {"read": 1, "write": 2, "admin": 3}
_DANGEROUS = (
    "workflows",
    "administration",
    "secrets",
    "environments",
    "actions",
    "hooks",
    "members",
)
"""Permissions whose write access reaches a repository's secrets or rules."""
_PAGE = "On the App's settings page, under Permissions & events,"


def check_permissions(app: Registration, manifest: Manifest) -> Diagnosis:
    wanted = manifest["default_permissions"]
    missing, extra = _exceeding(wanted, app.permissions), _exceeding(app.permissions, wanted)
    dangerous = any(n.endswith(_DANGEROUS) and level != "read" for n, level in extra.items())
    if not (missing or extra):
        return Diagnosis("passed", "They are those in app.yml.")
    faults, steps = [], []
    if missing:
        faults.append(f"The App lacks {_listed(missing)}.")
        steps.append(f"{_PAGE} add what it lacks. Each installation then has to accept that.")
    if extra:
        risk = " A change that a model wrote could reach secrets or rules." if dangerous else ""
        faults.append(f"The App has {_listed(extra)}, which it does not need.{risk}")
        steps.append(f"{_PAGE} take away what app.yml does not list.")
    status: Status = "failed" if missing or dangerous else "warning"
    return Diagnosis(status, " ".join(faults), " ".join(steps))


def check_events(app: Registration, manifest: Manifest) -> Diagnosis:
    if missing := _missing_events(app, manifest):
        detail = f"The App is not subscribed to {', '.join(missing)}."
        return Diagnosis("failed", detail, f"{_PAGE} subscribe to them.")
    return Diagnosis("passed", "The App is subscribed to all that app.yml lists.")


def check_installations(
    app: Registration, grants: Sequence[Grant], served: Sequence[Grant], manifest: Manifest
) -> Diagnosis:
    if not grants:
        remedy = f"Install it at {app.html_url}/installations/new"
        return Diagnosis("warning", "The App is not installed anywhere.", remedy)
    faults = [fault for grant in served if (fault := _fault(grant, manifest))]
    if others := [grant.login or "an enterprise" for grant in grants if grant not in served]:
        detail = f"It is installed on {', '.join(others)}, which Reprobot will not serve."
        remedy = "If it should, list each account to be served in REPROBOT_ALLOWED_ACCOUNTS."
        faults.append(Diagnosis("warning" if served else "failed", detail, remedy))
    if not faults:
        names = ", ".join(grant.login for grant in served)
        return Diagnosis(
            "passed", f"{count(len(served), 'installation')} with no problems: {names}."
        )
    return Diagnosis(
        "failed" if any(fault.status == "failed" for fault in faults) else "warning",
        "\n".join(fault.detail for fault in faults),
        "\n".join(fault.remedy for fault in faults),
    )


def _fault(grant: Grant, manifest: Manifest) -> Diagnosis | None:
    owner = f"An owner of {grant.login}"
    if grant.suspended_at:
        detail = f"The installation on {grant.login} was suspended on {grant.suspended_at:%F}."
        return Diagnosis("failed", detail, f"{owner} can unsuspend it at {grant.html_url}")
    missing = _exceeding(manifest["default_permissions"], grant.permissions)
    unheard = [f"the event {name}" for name in _missing_events(grant, manifest)]
    if missing or unheard:
        detail = f"{grant.login} has not accepted {_listed(missing) or ', '.join(unheard)}."
        remedy = f"{owner} can accept at {grant.html_url} once the App asks."
        return Diagnosis("failed", detail, remedy)
    return None


def _exceeding(these: Mapping[str, str], those: Mapping[str, str]) -> dict[str, str]:
    """Return the permissions whose level in `these` is higher than in `those`."""
    return {
        name: level
        for name, level in these.items()
        if _LEVELS.get(level, 0) > _LEVELS.get(those.get(name, ""), 0)
    }


def _missing_events(holder: Registration | Grant, manifest: Manifest) -> list[str]:
    # GitHub sends this to any App that may write checks, whether or not it lists it.
    automatic = ["check_run"] if holder.permissions.get("checks") == "write" else []
    return [name for name in manifest["default_events"] if name not in (*holder.events, *automatic)]


def _listed(rights: Mapping[str, str]) -> str:
    return ", ".join(f"`{name}: {level}`" for name, level in rights.items())
