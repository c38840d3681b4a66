"""The commands: the only place where the parts are wired together."""

from bot.cli.commands import main

__all__ = ["main"]
