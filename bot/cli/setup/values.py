"""Asking for one setting, unless it is set, and saving the answer."""

import os
import re
from functools import partial

from pydantic import ValidationError

from bot.cli.setup.asking import Validator, ask
from bot.cli.setup.saving import save_settings
from bot.cli.terminal import print_status
from bot.settings import Settings, variable


def ask_for_key(settings: Settings, name: str, where: str) -> None:
    _ask_and_save(settings, name, where, partial(_one_word, "key"), hidden=True)


def ask_for_value(settings: Settings, name: str, where: str) -> None:
    def check(text: str) -> str:
        if _one_word("value", text):
            given = {Settings.model_fields[name].alias or name: text}
            try:
                Settings(**given)  # type: ignore[arg-type]
            except ValidationError as error:
                mistake = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise ValueError(f"{variable(name)}: {mistake}.") from None
        return text

    _ask_and_save(settings, name, where, check, hidden=False)


def _ask_and_save(
    settings: Settings, name: str, where: str, check: Validator, *, hidden: bool
) -> None:
    if os.environ.get(variable(name)):
        print_status(
            f"{variable(name)} is set in the environment. It is not saved, so keep it there."
        )
        return
    if name in settings.model_fields_set and getattr(settings, name):
        print_status(f"{variable(name)} is already saved.")
        return
    print_status(where)
    question = f"{variable(name)} ({'hidden; ' if hidden else ''}Enter skips)"
    try:
        value = ask(question, check, hidden=hidden)
    except EOFError:
        value = ""
    if value:
        save_settings(**{name: value})
    print_status("Saved." if value else "Skipped. Run `reprobot setup` again to add it.")


def _one_word(kind: str, text: str) -> str:
    if not re.fullmatch(r"[!-~]*", text) or re.search(r"""['"]|_KEY=|^[A-Z]+_[A-Z_]+=""", text):
        raise ValueError(f"Paste only the {kind}, with no spaces, quotes or name.")
    return text
