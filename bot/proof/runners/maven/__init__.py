"""The adapter for Maven's Surefire."""

from bot.proof.runners.maven.runner import Maven

__all__ = ["Maven"]
