"""The proof: which tests fail without a change, which pass with it, and what else it breaks."""

from bot.languages.base.results import NoResult, TimeLimits
from bot.proof.prover import BrokenBase, Prover
from bot.proof.split import Split

__all__ = ["BrokenBase", "NoResult", "Prover", "Split", "TimeLimits"]
