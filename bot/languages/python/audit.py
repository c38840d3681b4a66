"""Auditing Python's dependencies with pip-audit."""

import json
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Self

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bot.languages.base.audit import (
    Advisory,
    Auditor,
    AuditReport,
    InstalledPackage,
    Pin,
    SavedAudit,
    advisory,
)
from bot.languages.base.pypi import install, unpack
from bot.languages.python.recipe import ensure_pytest

_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*) *(?:\[([^]]*)])?(?=$|[\s<>=!~;@(])")
_IN_A_TABLE = re.compile(r"(?:[\w-]+\.dependencies\.)?(.+?)(?:\.(?:version|git|url|path))? = .*")


class PipAudit(Auditor):
    INSTALLER = r"\b(pip3? install|uv (pip )?sync|(poetry|pdm|pipenv) (install|sync))\b"
    READS_LOCK_FILE = False
    IS_GLOBAL = True

    @classmethod
    def find(cls, setup: Sequence[str]) -> Iterator[Self]:
        ours = (ensure_pytest(with_uv=True), ensure_pytest(with_uv=False))
        if any(re.search(cls.INSTALLER, command) for command in setup if command not in ours):
            yield cls("pip")

    def commands(self, save: str) -> list[str]:
        where = shlex.quote('import sysconfig; print(sysconfig.get_path("purelib"))')
        return [
            install("pip-audit", ["pip-audit"]),
            f'( cd; site=$(python3 -c {where}); {unpack("pip-audit")}; {save} "$site" '
            '"$HOME/checks/pip-audit/bin/pip-audit" --path "$site" --skip-editable --format json '
            "--progress-spinner off --cache-dir checks/pip-audit/cache ) || true; "
            'rm -rf "$HOME/checks/pip-audit" "$HOME/checks/pip-audit.tar" || true',
        ]

    def package_names(self, declared: str) -> list[str]:
        in_table = _IN_A_TABLE.fullmatch(declared)
        if not (found := _REQUIREMENT.match(in_table[1] if in_table else declared)):
            return []
        name, extras = canonicalize_name(found[1]), re.findall(r"[\w.-]+", found[2] or "")
        return [name, *(f"{name}[{canonicalize_name(extra)}]" for extra in extras)]

    def pins(self, path: str, text: str) -> Iterable[Pin]:
        if not path.endswith("Pipfile.lock"):
            return super().pins(path, text)
        with suppress(ValueError, AttributeError):
            return list(_pipenv_pins(json.loads(text)))
        return ()

    def normalise(self, name: str) -> str:
        return canonicalize_name(name)

    def needed_by(self, name: str, need: str) -> str:
        extra = re.search(r"""\bextra *== *['"]([\w.-]+)""", need)
        return f"{name}[{canonicalize_name(extra[1])}]" if extra else name

    def is_met(self, declared: str, installed: Collection[InstalledPackage]) -> bool:
        """Check whether a requirement is installed at a matching version.

        It may not be if set-up skipped its file. One that cannot be parsed counts as met.
        """
        with suppress(ValueError):
            wanted = Requirement(declared.rstrip("\\ "))
            name = canonicalize_name(wanted.name)
            versions = (each.version for each in installed if canonicalize_name(each.name) == name)
            return any(wanted.specifier.contains(each, prereleases=True) for each in versions)
        return True

    def _parse(self, saved: SavedAudit) -> AuditReport:
        document = json.loads(saved.output)
        skipped = [str(each["name"]) for each in document["dependencies"] if "vulns" not in each]
        return AuditReport(list(_advisories(document)), skipped)

    def _error_text(self, saved: SavedAudit) -> str:
        if "Traceback (most recent call last)" in saved.errors:
            return " ".join(re.findall(r"(?m)^[\w.]+(?:Error|Timeout)\b.*", saved.errors)[-2:])
        return super()._error_text(saved)


def _advisories(document: Any) -> Iterator[Advisory]:
    for package in document["dependencies"]:
        for each in package.get("vulns", ()):
            about = each["id"], each.get("description", ""), each["fix_versions"]
            yield advisory(package["name"], package["version"], *about)


def _pipenv_pins(lock: Any) -> Iterator[Pin]:
    for group in lock.keys() - {"_meta"}:
        for name, each in lock[group].items():
            if "version" in each:
                yield name, each["version"].removeprefix("==")
