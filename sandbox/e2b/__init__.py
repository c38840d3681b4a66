"""Sandboxes in E2B's cloud."""

from sandbox.e2b.provider import E2BProvider

PROVIDER = E2BProvider

__all__ = ["PROVIDER", "E2BProvider"]
