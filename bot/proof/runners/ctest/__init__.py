"""The adapter for CMake's CTest."""

from bot.proof.runners.ctest.runner import CTest

__all__ = ["CTest"]
