"""`go test`."""

from bot.proof.runners.go.runner import GoTest

__all__ = ["GoTest"]
