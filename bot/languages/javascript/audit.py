"""Auditing JavaScript's dependencies with npm, pnpm or Yarn."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from bot.languages.base.audit import Advisory, Auditor, AuditReport, Pin, SavedAudit, advisory

_NPM_NAME = r"(?:@[\w.~-]+/)?[\w.~-]+"
_ALIAS = rf"(?:{_NPM_NAME}@npm:(?=@?[a-z][\w./-]*@))?"
_PINS = {
    "yarn.lock": rf'(?m)^"?{_ALIAS}({_NPM_NAME})@.*:\n  version:? "?([^"\s]+)',
    "pnpm-lock.yaml": rf"(?m)^  '?/?({_NPM_NAME})[@/](\d[\w.+-]*?)(?:[_(].*)?'?:",
}
_YARN = (
    "$(case $(yarn --version) in 1.*) echo audit;; [23].*) echo npm audit --all --recursive;; "
    "*) echo npm audit --all --recursive --no-deprecations;; esac)"
)
_COMMANDS = {
    # Include all groups whatever NODE_ENV says: the change may be to a development dependency.
    "npm": "npm audit --json --include=dev --include=optional --include=peer",
    "pnpm": "pnpm audit --json",
    "yarn": f"yarn {_YARN} --json",
}


class NpmAudit(Auditor):
    INSTALLER = r"p?npm(?= (ci|i|install)\b)|yarn(?= install| --|\s*$)"

    @property
    def name(self) -> str:
        return f"{self.installer} audit"

    def commands(self, save: str) -> list[str]:
        return [f"( {self.before}{save} . {_COMMANDS[self.installer]} ) || true"]

    def package_names(self, declared: str) -> list[str]:
        found = re.match(rf"{_ALIAS}({_NPM_NAME})(@|$)", declared)
        is_local = re.search(r"@(workspace|file|link|portal):", declared)
        return [found[1]] if found and not is_local else []

    def pins(self, path: str, text: str) -> Iterable[Pin]:
        if pattern := _PINS.get(posixpath.basename(path)):
            return re.findall(pattern, text.replace("\r\n", "\n"))
        with suppress(ValueError, AttributeError):
            return list(_npm_pins(json.loads(text)))
        return ()

    def _parse(self, saved: SavedAudit) -> AuditReport:
        if self.installer == "yarn":
            return AuditReport(list(_yarn(saved.output)), [])
        document = json.loads(saved.output)
        if "advisories" in document:  # pnpm, and npm before version 7
            return AuditReport(list(_npm6(document["advisories"].values())), [])
        return AuditReport(list(_npm(document, {p.place: p.version for p in saved.installed})), [])


def _npm_pins(lock: Any) -> Iterator[Pin]:
    for place, each in lock.get("packages", {}).items():
        if "node_modules/" in place and "version" in each:
            yield str(each.get("name") or place.rpartition("node_modules/")[2]), each["version"]
    for name, each in lock.get("dependencies", {}).items():
        yield name, str(each.get("version"))
        yield from _npm_pins(each)


def _npm(document: Any, versions: Mapping[str, str]) -> Iterator[Advisory]:
    """Parse the report of npm 7 or later. A string in `via` is a dependency with its own entry."""
    for package in document["vulnerabilities"].values():
        for each in (via for via in package["via"] if isinstance(via, dict)):
            label = f"{each['url']}, affects {each['range']}"
            for node in package["nodes"]:
                yield advisory(each["name"], versions.get(node, ""), label, each["title"], [])


def _npm6(advisories: Iterable[Any]) -> Iterator[Advisory]:
    for each in advisories:
        label = f"{each['url']}, affects {each['vulnerable_versions']}"
        for finding in each["findings"]:
            yield advisory(each["module_name"], finding["version"], label, each["title"], [])


def _yarn(output: str) -> Iterator[Advisory]:
    """Parse Yarn's report. Version 4 prints nothing for a clean project; it only exits with 0."""
    for row in map(json.loads, filter(str.strip, output.splitlines())):
        if "children" in row:
            each = row["children"]
            label = f"{each['URL']}, affects {each['Vulnerable Versions']}"
            for version in each["Tree Versions"]:
                yield advisory(row["value"], version, label, each["Issue"], [])
        elif "advisories" in row:
            yield from _npm6(row["advisories"].values())
        elif row["type"] == "auditAdvisory":
            yield from _npm6([row["data"]["advisory"]])
