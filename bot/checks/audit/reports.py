"""Parsing the output of each audit tool. Pure."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from bot.errors import ReprobotError


class NoReport(ReprobotError):
    code = "no_audit_report"


class InstalledPackage(BaseModel):
    name: str
    version: str
    needs: list[str] = []
    place: str = ""


class SavedAudit(BaseModel):
    """The audit result that guest.py writes."""

    installed: list[InstalledPackage]
    failure: str = ""
    exit_code: int = 0
    output: str = ""
    errors: str = ""


@dataclass(frozen=True)
class Advisory:
    name: str
    version: str
    """The affected version; empty for a package that is locked but not installed."""
    text: str


@dataclass(frozen=True)
class AuditReport:
    advisories: list[Advisory]
    skipped: list[str]


def read_report(installer: str, saved: SavedAudit) -> AuditReport:
    """Parse a saved audit. Raises NoReport if the tool failed or its output is unreadable."""
    if saved.failure:
        raise NoReport(saved.failure)
    try:
        report = _report(installer, saved)
        if saved.exit_code and not report.advisories:
            raise ValueError
    except (ValueError, LookupError, TypeError, AttributeError):
        said = " ".join(_error_text(saved).split())[-300:]
        ending = f"it exited with {saved.exit_code}" if saved.exit_code else "unreadable report"
        raise NoReport(f"{ending}: {said or 'it printed nothing'}") from None
    return report


def _error_text(saved: SavedAudit) -> str:
    if "Traceback (most recent call last)" in saved.errors:
        return " ".join(re.findall(r"(?m)^[\w.]+(?:Error|Timeout)\b.*", saved.errors)[-2:])
    return f"{saved.output} {saved.errors}"


def _report(installer: str, saved: SavedAudit) -> AuditReport:
    if installer == "yarn":
        return AuditReport(list(_yarn(saved.output)), [])
    document = json.loads(saved.output)
    if installer == "pip":
        skipped = [str(each["name"]) for each in document["dependencies"] if "vulns" not in each]
        return AuditReport(list(_pip(document)), skipped)
    if installer == "cargo":
        return AuditReport(list(_cargo(document)), [])
    if "advisories" in document:  # pnpm, and npm before version 7
        return AuditReport(
            [a for each in document["advisories"].values() for a in _npm6_advisory(each)], []
        )
    return AuditReport(list(_npm(document, {p.place: p.version for p in saved.installed})), [])


def _advisory(name: str, version: str, label: object, title: str, fixes: list[str]) -> Advisory:
    fixed = f" Fixed in {', '.join(fixes)}." if fixes else ""
    summary = " ".join(title.split())[:200].rstrip(".")
    return Advisory(str(name), str(version), f"{summary} ({label}).{fixed}"[:500])


def _pip(document: Any) -> Iterator[Advisory]:
    for package in document["dependencies"]:
        for each in package.get("vulns", ()):
            about = each["id"], each.get("description", ""), each["fix_versions"]
            yield _advisory(package["name"], package["version"], *about)


def _cargo(document: Any) -> Iterator[Advisory]:
    for each in document["vulnerabilities"]["list"]:
        about = each["advisory"]["id"], each["advisory"]["title"], each["versions"]["patched"]
        yield _advisory(each["package"]["name"], each["package"]["version"], *about)


def _npm(document: Any, versions: Mapping[str, str]) -> Iterator[Advisory]:
    """Parse the report of npm 7 or later. A string in `via` is a dependency with its own entry."""
    for package in document["vulnerabilities"].values():
        for each in (via for via in package["via"] if isinstance(via, dict)):
            label = f"{each['url']}, affects {each['range']}"
            for node in package["nodes"]:
                yield _advisory(each["name"], versions.get(node, ""), label, each["title"], [])


def _npm6_advisory(each: Any) -> Iterator[Advisory]:
    label = f"{each['url']}, affects {each['vulnerable_versions']}"
    for finding in each["findings"]:
        yield _advisory(each["module_name"], finding["version"], label, each["title"], [])


def _yarn(output: str) -> Iterator[Advisory]:
    """Parse Yarn's report. Version 4 prints nothing for a clean project; it only exits with 0."""
    for row in map(json.loads, filter(str.strip, output.splitlines())):
        if "children" in row:
            each = row["children"]
            label = f"{each['URL']}, affects {each['Vulnerable Versions']}"
            for version in each["Tree Versions"]:
                yield _advisory(row["value"], version, label, each["Issue"], [])
        elif "advisories" in row:
            yield from (
                found for each in row["advisories"].values() for found in _npm6_advisory(each)
            )
        elif row["type"] == "auditAdvisory":
            yield from _npm6_advisory(row["data"]["advisory"])
