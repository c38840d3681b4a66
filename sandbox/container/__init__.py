"""Sandboxes that are Docker or Podman containers."""

from sandbox.container.provider import ContainerProvider

PROVIDER = ContainerProvider

__all__ = ["PROVIDER", "ContainerProvider"]
