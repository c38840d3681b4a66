"""The set-up step that chooses the model provider and asks for its settings."""

import sys
from contextlib import suppress
from typing import get_args

from bot.cli.setup.asking import choose, heading
from bot.cli.setup.saving import save_settings
from bot.cli.setup.values import ask_for_key, ask_for_value
from bot.cli.terminal import print_status
from bot.errors import UsageError
from bot.settings import OPENAI_URL, ModelProvider, Settings

PROVIDERS: tuple[str, ...] = get_args(ModelProvider)
_QUESTIONS = {
    "anthropic": {
        "anthropic_api_key": "Create a key at https://platform.claude.com, scoped to a workspace. "
        "Any other kind also needs ANTHROPIC_WORKSPACE_ID. Without a key, `serve` will not start."
    },
    "openai": {
        "openai_base_url": "Give the server's address, such as http://localhost:11434/v1 for "
        f"Ollama. Without one, {OPENAI_URL} is used.",
        "model": "Give the model's name as the server lists it. Then give its prices in "
        "prices.yml, 0 if it is free, or it is billed at the highest rates: see docs/models.md.",
        "openai_api_key": "A local server needs no key.",
    },
    "bedrock": {
        "model": "Give an id or an ARN, such as global.anthropic.claude-sonnet-5-6.",
        "aws_region": "Give a region, such as us-east-1. docs/models.md lists the credentials.",
    },
    "vertex": {
        "cloud_ml_region": "Give `global`, or a Vertex AI region such as us-east5.",
        "anthropic_vertex_project_id": "Give the id of your Google Cloud project.",
    },
    "foundry": {
        "anthropic_foundry_resource": "Give the NAME in https://NAME.services.ai.azure.com.",
        "anthropic_foundry_api_key": "Copy it from your deployment's page in the Foundry portal.",
    },
}


def set_up_model(provider: str | None) -> None:
    """Save the provider, if one is given or chosen, and ask for the settings that it lacks."""
    heading("The model")
    settings = Settings.load()
    if provider := provider or _choose_provider(settings):
        save_settings(model_provider=provider)
        settings = Settings.load()
    for name, where in _QUESTIONS[settings.model_provider].items():
        (ask_for_key if name.endswith("_key") else ask_for_value)(settings, name, where)
    if settings.model_provider != "anthropic":
        settings = Settings.load()
        try:
            settings.require(*settings.model_needs)
        except UsageError as error:
            print_status(str(error), "yellow")


def _choose_provider(settings: Settings) -> str | None:
    """Ask for a provider if none is set up. Piped answers have a fixed order, without this one."""
    is_set_up = "model_provider" in settings.model_fields_set or settings.anthropic_api_key
    if is_set_up or not (sys.stdin and sys.stdin.isatty()):
        return None
    print_status("`openai` also covers compatible servers, such as vLLM, Ollama and llama.cpp.")
    with suppress(EOFError):
        return choose("Provider", *PROVIDERS)
    return None
