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
    """An installation, with the permissions and events that its account has accepted."""

    html_url: str = ""
    permissions: dict[str, str] = {}  # noqa: RUF012
    events: tuple[str, ...] = ()


class Hook(Frozen):
    url: str | None = None
    content_type: str | None = None
    secret: str | None = None
    """The webhook secret masked with asterisks, if one is set."""
    insecure_ssl: str | float | None = None
