"""Vulnerability audits of changed dependencies. They run during set-up, which has the network."""

from bot.checks.audit.check import audit
from bot.checks.audit.commands import with_audit

__all__ = ["audit", "with_audit"]
