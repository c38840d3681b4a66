"""Sandboxes on this machine, made by bubblewrap."""

from sandbox.local.provider import LocalProvider

PROVIDER = LocalProvider

__all__ = ["PROVIDER", "LocalProvider"]
