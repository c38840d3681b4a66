"""The checks on a change that need no model: linters, secrets, security, audits and scope."""

from bot.checks.inspector import Inspector
from bot.checks.toolkit import Toolkit

__all__ = ["Inspector", "Toolkit"]
