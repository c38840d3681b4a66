"""Adapters for any command that writes JUnit XML or prints TAP."""

from bot.proof.runners.generic.runner import JUnit, Tap

__all__ = ["JUnit", "Tap"]
