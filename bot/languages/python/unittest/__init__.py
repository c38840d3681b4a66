"""The adapters for unittest, and for Django's `manage.py test`, which is built on it."""
