"""Sandboxes on this machine, made by bubblewrap."""

from sandbox.local.bubblewrap import ResourceLimits
from sandbox.local.egress import Internet
from sandbox.local.provider import LocalProvider

__all__ = ["Internet", "LocalProvider", "ResourceLimits"]
