"""Checks of the settings that an endpoint is built from."""

import importlib
from urllib.parse import urlsplit

from bot.errors import UsageError


def need_extra(extra: str, module: str) -> None:
    """Raise UsageError if the module that this extra installs is missing."""
    try:
        importlib.import_module(module)
    except ImportError:
        raise UsageError(
            f"REPROBOT_MODEL_PROVIDER is {extra}, which needs the extra reprobot[{extra}]. "
            f"Run `uv tool install '.[{extra}]'` in Reprobot's clone."
        ) from None


def checked_key(secret: str, variable: str) -> str:
    key = secret.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise UsageError(
            f"{variable} is empty or holds a character that no key has. Copy it again."
        )
    return key


def checked_url(url: str | None, variable: str, example: str) -> str | None:
    if not url:
        return None
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise UsageError(f"{variable} is not a URL such as {example}. Correct or unset it.")
