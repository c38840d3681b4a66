"""What a package manager implements so that changes to its dependencies are audited."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from pydantic import BaseModel

from bot.errors import ReprobotError

Pin = tuple[str, str]
"""A package's name and version in a lock file."""


class NoReport(ReprobotError):
    code = "no_audit_report"


class InstalledPackage(BaseModel):
    name: str
    version: str
    needs: list[str] = []
    place: str = ""


class SavedAudit(BaseModel):
    """The audit result that audit_guest.py writes."""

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


def advisory(name: str, version: str, label: object, title: str, fixes: list[str]) -> Advisory:
    fixed = f" Fixed in {', '.join(fixes)}." if fixes else ""
    summary = " ".join(title.split())[:200].rstrip(".")
    return Advisory(str(name), str(version), f"{summary} ({label}).{fixed}"[:500])


@dataclass(frozen=True)
class Auditor(ABC):
    """The audit of what one set-up command installs.

    A subclass's folder has an `installed.py`, whose function `installed(folder)` runs in the
    sandbox and yields the fields of each InstalledPackage.
    """

    installer: str
    folder: str = "."
    before: str = ""
    """The install's leading `cd` and `export` commands, which set its folder and registry."""

    INSTALLER: ClassVar[str]
    """A regex for the installer's name at the start of a command that installs."""
    READS_LOCK_FILE: ClassVar[bool] = True
    """Whether the tool audits all that is locked, rather than only what is installed."""
    IS_GLOBAL: ClassVar[bool] = False
    """Whether all of a repository's projects share one install."""

    @classmethod
    def find(cls, setup: Sequence[str]) -> Iterator[Self]:
        """Yield an auditor for each install among the set-up commands."""
        install = re.compile(
            r"^\s*(?P<before>((cd|export) [^;&\n]*(;|&&|\n)\s*)*)"
            rf"(?P<installer>{cls.INSTALLER})(?!.* (-g|--global)\b)",
            re.MULTILINE,
        )
        for match in (match for command in setup for match in install.finditer(command)):
            steps = re.findall(r"\bcd +['\"]?([^;&\n'\"]*)", match["before"])
            folder = posixpath.normpath(posixpath.join(".", *map(str.strip, steps)))
            yield cls(match["installer"], folder, match["before"])

    @property
    def name(self) -> str:
        return f"{self.installer}-audit"

    @abstractmethod
    def commands(self, save: str) -> list[str]:
        """Return set-up commands that cannot fail, one of which is `{save} FOLDER AUDIT...`.

        That runs the audit, and saves its output with the packages that are installed in FOLDER.
        """

    @abstractmethod
    def package_names(self, declared: str) -> list[str]:
        """Return the package that a manifest entry names, then its extras; none for a setting."""

    @abstractmethod
    def _parse(self, saved: SavedAudit) -> AuditReport:
        """Parse the tool's output. Any error from output of the wrong shape is caught."""

    def read_report(self, saved: SavedAudit) -> AuditReport:
        """Parse a saved audit. Raises NoReport if the tool failed or its output is unreadable."""
        if saved.failure:
            raise NoReport(saved.failure)
        try:
            report = self._parse(saved)
            if saved.exit_code and not report.advisories:
                raise ValueError
        except (ValueError, LookupError, TypeError, AttributeError):
            said = " ".join(self._error_text(saved).split())[-300:]
            ending = f"it exited with {saved.exit_code}" if saved.exit_code else "unreadable report"
            raise NoReport(f"{ending}: {said or 'it printed nothing'}") from None
        return report

    def pins(self, path: str, text: str) -> Iterable[Pin]:
        """Return the packages in a lock file; none if it cannot be parsed. By default, TOML."""
        return re.findall(r'(?m)^name = "(.+)"\r?\nversion = "(.+)"', text)

    def normalise(self, name: str) -> str:
        return name

    def needed_by(self, name: str, need: str) -> str:
        """Return what has one of a package's `needs`: the package itself, or one of its extras."""
        return name

    def is_met(self, declared: str, installed: Collection[InstalledPackage]) -> bool:
        """Check whether set-up installed what a manifest entry asks for."""
        return True

    def _error_text(self, saved: SavedAudit) -> str:
        return f"{saved.output} {saved.errors}"
