"""The questions that tell a real fix from one that only turns a test green."""

from bot.domain import Proof
from bot.languages.base.results import Results
from bot.proof.split import Split
from bot.proof.strength.skipped import skipped_nearby
from bot.proof.trials import TreeTester
from bot.workspace import Workspace


class Strength:
    def __init__(self, workspace: Workspace, trials: TreeTester) -> None:
        self._workspace = workspace
        self._trials = trials

    async def weigh(self, split: Split, proof: Proof, fix: Results) -> Proof:
        """Add the tests that are skipped with the change, whose results are `fix`."""
        nearby = skipped_nearby(fix, {*split.source, *split.tests})
        skips = {"skipped": len(fix.having("skipped")), "skipped_nearby": tuple(nearby)}
        return proof.model_copy(update=skips)
