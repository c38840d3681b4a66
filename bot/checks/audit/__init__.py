"""The ecosystem's audit of a changed dependency: made in set-up, which has the network."""

from bot.checks.audit.check import audit
from bot.checks.audit.commands import with_audit

__all__ = ["audit", "with_audit"]
