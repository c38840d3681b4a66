"""A clone with the network open and nothing installed, in which to find out how to set it up."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.git.history import recent_history
from bot.git.mirror import Mirror
from bot.store import Journal
from bot.workspace.checkout import Checkout
from bot.workspace.clone import Clone
from bot.workspace.recipe import Recipe
from sandbox import OPEN, Provider


@asynccontextmanager
async def exploring(
    provider: Provider, mirror: Mirror, base: str, journal: Journal
) -> AsyncIterator[Checkout]:
    """No word of an issue may ever reach it."""
    history, tree = await recent_history(mirror, base), await mirror.tree(base)
    async with provider.start(OPEN, tags={"run": journal.run_id}) as sandbox:
        yield await Checkout.of(Clone(sandbox, mirror, history, tree), Recipe(), journal)
