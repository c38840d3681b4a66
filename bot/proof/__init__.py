"""The proof: which tests fail without a change, which pass with it, and what else it breaks."""

from bot.proof.prover import BrokenBase, Prover
from bot.proof.results import Limits, NoResult
from bot.proof.split import Split

__all__ = ["BrokenBase", "Limits", "NoResult", "Prover", "Split"]
