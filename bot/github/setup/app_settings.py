"""How the App is set up on GitHub, which may have drifted from app.yml."""

from typing import Any

from bot.domain import Frozen
from bot.github.models import Installation


class Registration(Frozen):
    id: int
    slug: str
    owner: dict[str, Any]
    client_id: str | None = None
    html_url: str = ""
    permissions: dict[str, str] = {}  # noqa: RUF012
    events: tuple[str, ...] = ()


class Grant(Installation):
    """An installation, with what its account has accepted."""

    html_url: str = ""
    permissions: dict[str, str] = {}  # noqa: RUF012
    events: tuple[str, ...] = ()


class Hook(Frozen):
    url: str | None = None
    content_type: str | None = None
    secret: str | None = None
    """Asterisks, if there is one."""
    insecure_ssl: str | float | None = None
