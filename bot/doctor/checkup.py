"""The check runner: it catches errors, enforces timeouts, redacts secrets and collects results."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from bot.errors import ReprobotError
from bot.redaction import MASK, Redactor
from bot.text import clip, printable
from sandbox import SandboxError

Status = Literal["passed", "warning", "inconclusive", "failed", "skipped"]

SECONDS = 20.0
_MAX_CHARS = 4_000
# A password in an address, and the App's JWT: the settings hold neither as a secret.
_CREDENTIALS = re.compile(r"(?<=://)[^/\s@]{1,999}(?=@)|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}")


@dataclass(frozen=True)
class Diagnosis:
    status: Status
    detail: str
    remedy: str = ""


@dataclass(frozen=True)
class Row:
    name: str
    status: Status
    detail: str
    remedy: str


class Checkup:
    def __init__(self, show: Callable[[Row], None] = lambda _: None) -> None:
        self.rows: list[Row] = []
        self.redact = Redactor()
        self._show = show

    @property
    def has_failed(self) -> bool:
        return any(row.status == "failed" for row in self.rows)

    async def run(
        self, name: str, check: Awaitable[Diagnosis], remedy: str, seconds: float = SECONDS
    ) -> bool:
        """Run a check and record it. Return False if it failed.

        `remedy` is for a failure that the check did not foresee.
        """
        return self.record(name, await attempt(check, remedy, seconds))

    def record(self, name: str, found: Diagnosis) -> bool:
        """Redact, record and show a result. Return False if it is a failure."""
        detail, remedy = (clip(self.as_text(t), _MAX_CHARS) for t in (found.detail, found.remedy))
        self.rows.append(Row(name, found.status, detail, remedy))
        self._show(self.rows[-1])
        return found.status != "failed"

    def skip(self, *names: str, after: str) -> None:
        for name in names:
            self.record(name, Diagnosis("skipped", f"It needs {after} to pass."))

    def as_text(self, text: str) -> str:
        """Return the text without secrets or control characters.

        It is redacted twice, since removing a terminal code could join the halves of a secret.
        """
        lines = printable(self.redact(text)).expandtabs().splitlines()
        visible = "\n".join("".join(c for c in line if c.isprintable()) for line in lines)
        return _CREDENTIALS.sub(MASK, self.redact(visible)).strip()


async def attempt(check: Awaitable[Diagnosis], remedy: str, seconds: float) -> Diagnosis:
    """Await a check, turning a timeout or any exception into a failed diagnosis."""
    limit = asyncio.timeout(seconds)
    try:
        async with limit:
            return await check
    except Exception as error:  # whatever it is, the other checks are still worth having
        cause = f"It did not finish within {seconds:g} s." if limit.expired() else explain(error)
        return Diagnosis("failed", cause, remedy)


def explain(error: Exception) -> str:
    match error:
        case ReprobotError() | SandboxError():
            return str(error)
        case ValidationError():
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"])) or "the whole"
            return (
                f"The answer is not the {error.title} that was expected. {field}: {first['msg']}."
            )
        case json.JSONDecodeError() | UnicodeDecodeError():
            return "The answer is not JSON."
    return f"{type(error).__name__}: {error}".removesuffix(": ")
