"""Building a model client from the operator's settings, without sending a request."""

import structlog

from bot.agent.models import prices
from bot.agent.models.claude import clouds
from bot.agent.models.claude.client import Claude
from bot.agent.models.claude.endpoint import Endpoint, direct
from bot.agent.models.price_file import read_price_list
from bot.settings import Settings, reveal

log = structlog.get_logger()


def connect(settings: Settings) -> Claude:
    """Return the operator's model. Raises UsageError for a setting or a price that is wrong."""
    settings.require(*settings.model_needs)
    price_list = read_price_list(settings.data_dir / "prices.yml")
    endpoint = _endpoint(settings)

    def claude(model: str, fallback: Claude | None = None) -> Claude:
        spec = price_list.spec_for(model, regional=endpoint.regional)
        if spec.is_guess:
            advice = (
                f"It is billed at the most expensive rates as of {prices.AS_OF}. "
                "Add it to prices.yml."
            )
            log.warning("model_price_unknown", model=model, advice=advice)
        return Claude(
            endpoint,
            model=model,
            spec=spec,
            effort=settings.effort,
            retry=settings.retry,
            fallback=fallback,
        )

    other = settings.fallback_model
    return claude(settings.model, claude(other) if other else None)


def _endpoint(settings: Settings) -> Endpoint:
    match settings.model_provider:
        case "anthropic":
            key = reveal(settings.anthropic_api_key)
            return direct(key, settings.anthropic_base_url, settings.anthropic_workspace_id)
        case "bedrock":
            return clouds.bedrock(settings)
        case "vertex":
            return clouds.vertex(settings)
        case "foundry":
            return clouds.foundry(settings)
