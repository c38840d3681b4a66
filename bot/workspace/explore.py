"""A checkout with the network open, for working out how to set a repository up."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.git.history import recent_history
from bot.git.mirror import Mirror
from bot.store import RunContext
from bot.workspace.checkout import Checkout
from bot.workspace.clone import Clone
from bot.workspace.recipe import Recipe
from sandbox import OPEN, Provider


@asynccontextmanager
async def exploring(
    provider: Provider, mirror: Mirror, base: str, run_context: RunContext
) -> AsyncIterator[Checkout]:
    """Yield a checkout with the network open and nothing installed. Never give it issue text."""
    history, tree = await recent_history(mirror, base), await mirror.tree(base)
    async with provider.start(OPEN, tags={"run": run_context.journal.run_id}) as sandbox:
        yield await Checkout.of(Clone(sandbox, mirror, history, tree), Recipe(), run_context)
