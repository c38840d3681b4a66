"""The adapters for unittest, and for Django's `manage.py test`, which is built on it."""

from bot.languages.python.unittest.runner import Django, Unittest

__all__ = ["Django", "Unittest"]
