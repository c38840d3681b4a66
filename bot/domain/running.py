"""A command that has begun. The journal records only those that have ended."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from bot.domain import Frozen


class RunningCommand(Frozen):
    by: Literal["model", "harness"]
    purpose: str = ""
    command: str
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
