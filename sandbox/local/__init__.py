"""Sandboxes on this machine, made by bubblewrap."""

from sandbox.local.bubblewrap import ResourceLimits
from sandbox.local.egress import Internet
from sandbox.local.provider import LocalProvider

PROVIDER = LocalProvider

__all__ = ["PROVIDER", "Internet", "LocalProvider", "ResourceLimits"]
