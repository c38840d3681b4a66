"""From the operator's settings to a model. Nothing is sent yet."""

import structlog

from bot.agent import prices
from bot.agent.claude import clouds
from bot.agent.claude.client import Claude
from bot.agent.claude.endpoint import Endpoint, direct
from bot.agent.claude.failures import Patience
from bot.agent.price_list import read_price_list
from bot.settings import Settings, reveal

log = structlog.get_logger()


def connect(settings: Settings, patience: Patience | None = None) -> Claude:
    """Raises UsageError for a setting or a price that cannot be used."""
    settings.require(*settings.model_needs)
    price_list = read_price_list(settings.data_dir / "prices.yml")
    endpoint = _endpoint(settings)
    terms = price_list.terms(settings.model, regional=endpoint.regional)
    if terms.is_guess:
        log.warning(
            "model_price_unknown",
            model=settings.model,
            advice=f"It is billed at the dearest rates as of {prices.AS_OF}. Add it to prices.yml.",
        )
    return Claude(endpoint, model=settings.model, terms=terms, patience=patience)


def _endpoint(settings: Settings) -> Endpoint:
    match settings.model_provider:
        case "anthropic":
            return direct(reveal(settings.anthropic_api_key), settings.anthropic_base_url)
        case "bedrock":
            return clouds.bedrock(settings)
        case "vertex":
            return clouds.vertex(settings)
        case "foundry":
            return clouds.foundry(settings)
