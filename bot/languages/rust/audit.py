"""Auditing Rust's dependencies with cargo-audit."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bot.languages.base.audit import Advisory, Auditor, AuditReport, SavedAudit, advisory


class CargoAudit(Auditor):
    INSTALLER = r"cargo(?= (fetch|build))"

    def commands(self, save: str) -> list[str]:
        # Delete the database, since every file in a snapshot is copied for every tree.
        return [
            f"( {self.before}{save} . cargo-audit audit --json ) || true; "
            'rm -rf "$HOME/.cargo/advisory-db" || true'
        ]

    def package_names(self, declared: str) -> list[str]:
        renamed = re.search(r"""["']package["']: ["']([\w-]+)""", declared)
        return [renamed[1]] if renamed else re.findall(r"^(?!member )[\w-]+", declared)

    def _parse(self, saved: SavedAudit) -> AuditReport:
        return AuditReport(list(_advisories(json.loads(saved.output))), [])


def _advisories(document: Any) -> Iterator[Advisory]:
    for each in document["vulnerabilities"]["list"]:
        about = each["advisory"]["id"], each["advisory"]["title"], each["versions"]["patched"]
        yield advisory(each["package"]["name"], each["package"]["version"], *about)
