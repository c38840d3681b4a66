"""The adapter for pytest."""

from bot.languages.python.pytest.runner import Pytest

__all__ = ["Pytest"]
