"""Sandboxes on this machine, made by bubblewrap."""

from sandbox.local.bubblewrap import Limits
from sandbox.local.egress import Internet
from sandbox.local.provider import LocalProvider

__all__ = ["Internet", "Limits", "LocalProvider"]
