"""The commands: the only place where the parts are wired together."""

from bot.cli.main import main

__all__ = ["main"]
