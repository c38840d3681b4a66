"""Prompts for the model's key, the sandbox's key and the E2B template. Each can be skipped."""

import os
import re

from bot.cli.commands import template
from bot.cli.setup.asking import ask, choose, heading
from bot.cli.setup.saving import save_settings
from bot.cli.terminal import print_status
from bot.cli.wiring import run_async_command
from bot.errors import ReprobotError, UsageError
from bot.settings import Settings, variable
from sandbox.registry import provider_class


def ask_for_model_key(settings: Settings) -> None:
    heading("The model")
    if settings.model_provider == "anthropic":
        where = (
            "Create a key at https://platform.claude.com, scoped to a workspace. Any other kind "
            "also needs ANTHROPIC_WORKSPACE_ID. Without a key, `serve` will not start."
        )
        _ask_for_key(settings, "anthropic_api_key", where)
        return
    print_status(
        f"Claude is reached through {settings.model_provider}, so no Anthropic key is needed."
    )
    try:
        settings.require(*settings.model_needs)
    except UsageError as error:
        print_status(str(error), "yellow")


def ask_for_sandbox_key(settings: Settings) -> None:
    heading("The sandbox")
    if settings.sandbox and "e2b_api_key" not in provider_class(settings.sandbox).requires:
        print_status(f"{variable('sandbox')} is {settings.sandbox}, so no E2B key is needed.")
        return
    where = "Create a key at https://e2b.dev/dashboard."
    if not settings.sandbox:
        where += " Without one, code runs on this machine, in bubblewrap."
    _ask_for_key(settings, "e2b_api_key", where)


def offer_template(settings: Settings) -> bool:
    """Offer to build the E2B template if one is needed. Return False if the build failed."""
    has_one = "e2b_template" in settings.model_fields_set
    if has_one or not settings.e2b_api_key:
        return True
    if "e2b_template" not in provider_class(settings.sandbox_name).reads:
        return True
    print_status(
        "E2B's own template has too little memory and few toolchains. Ours takes a few minutes."
    )
    try:
        if choose("Build it in your E2B account now?", "yes", "no") == "yes":
            _build_template(settings)
    except EOFError:
        pass
    except ReprobotError as error:
        print_status(
            f"{error}\nEverything else is saved. Run `reprobot setup` to try again.", "red"
        )
        return False
    return True


def _build_template(settings: Settings) -> None:

    async def build() -> int:
        save_settings(settings.data_dir, e2b_template=await template.build_template(settings))
        return 0

    if terminated := run_async_command(build()):
        raise SystemExit(terminated)
    print_status(f"The template is ready, and saved as {variable('e2b_template')}.", "green")


def _ask_for_key(settings: Settings, name: str, where: str) -> None:
    if os.environ.get(variable(name)):
        print_status(
            f"{variable(name)} is set in the environment. It is not saved, so keep it there."
        )
        return
    if getattr(settings, name):
        print_status(f"{variable(name)} is already saved.")
        return
    print_status(where)
    try:
        key = ask(f"{variable(name)} (hidden; Enter skips)", _validate_key, hidden=True)
    except EOFError:
        key = ""
    if key:
        save_settings(settings.data_dir, **{name: key})
    print_status("Saved." if key else "Skipped. Run `reprobot setup` again to add it.")


def _validate_key(text: str) -> str:
    if not re.fullmatch(r"[!-~]*", text) or re.search(r"""['"]|_KEY=""", text):
        raise ValueError("Paste only the key, with no spaces, quotes or name.")
    return text
