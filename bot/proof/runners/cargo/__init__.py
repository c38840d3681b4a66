"""`cargo test`."""

from bot.proof.runners.cargo.runner import CargoTest

__all__ = ["CargoTest"]
