"""The adapter for pytest."""

from bot.proof.runners.pytest.runner import Pytest

__all__ = ["Pytest"]
