"""The operator's models, built from the settings. Only the SDK in use is imported."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import structlog

from bot.agent.models import prices
from bot.agent.models.base import Client
from bot.agent.models.validation import need_extra
from bot.settings import Settings, variable

Connect = Callable[[Settings, str, prices.PriceList, Client | None], Client]
"""Builds the client for the model that a setting names, with its fallback."""

log = structlog.get_logger()


@dataclass(frozen=True)
class Models:
    main: Client
    fallback: Client | None
    reviewer: Client | None
    stronger: Client | None


@asynccontextmanager
async def open_models(settings: Settings) -> AsyncIterator[Models]:
    """Yield each model that the settings name, with no request. Raises UsageError."""
    if settings.model_provider == "openai":
        need_extra("openai", "openai")
        from bot.agent.models import openai

        connect: Connect = openai.connect
    else:
        from bot.agent.models import claude

        connect = claude.connect
    price_list = prices.read_price_list(settings.data_dir / "prices.yml")

    async with AsyncExitStack() as stack:

        def client(setting: str, fallback: Client | None) -> Client:
            opened = connect(settings, setting, price_list, fallback)
            stack.push_async_callback(opened.close)
            if opened.spec.is_guess:
                advice = (
                    f"It is billed at the most expensive rates as of {prices.AS_OF}. "
                    "Add it to prices.yml, with prices of 0 if it is free."
                )
                model = getattr(settings, setting)
                log.warning(
                    "model_price_unknown", model=model, setting=variable(setting), advice=advice
                )
            return opened

        fallback = client("fallback_model", None) if settings.fallback_model else None
        yield Models(
            client("model", fallback),
            fallback,
            reviewer=client("review_model", fallback) if settings.review_model else None,
            stronger=client("attempt_model", fallback) if settings.attempt_model else None,
        )
