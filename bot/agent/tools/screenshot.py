"""The `screenshot` tool, which takes a picture of a local page with the sandbox's own browser."""

import asyncio
import json
import posixpath
import re
import shlex
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files
from typing import Annotated, Self
from urllib.parse import quote

from pydantic import Base64Bytes, BaseModel, Field, ValidationError

from bot.agent.tools.files import Path, absolute
from bot.agent.tools.toolbox import Answer, Refused
from bot.domain.events import ScreenshotTaken
from bot.domain.pictures import LONGEST_SIDE, reencoded
from bot.text import clip, printable
from bot.workspace import Checkout
from prompts import say

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
SECONDS = 90
LARGEST_KEPT = 200_000
"""The most bytes of a picture on the run's page, which embeds it."""
_REPORT_BYTES = 20_000_000
_LOCAL = re.compile(
    r"(https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1])(:[0-9]{1,5})?([/?#].*)?",
    re.IGNORECASE | re.ASCII,
)
_REMOTE = re.compile(r"(?!file:///)([a-z][a-z0-9+.-]*:|//)", re.IGNORECASE)

Side = Annotated[int, Field(ge=200, le=LONGEST_SIDE)]


class _Report(BaseModel):
    """What screenshot_guest.py prints. It comes from the sandbox, and so is not trusted."""

    failure: str = ""
    """Why the page could not be opened."""
    png: Base64Bytes = b""
    url: str = ""
    """Where the browser ended up, after any redirect or script."""
    size: tuple[int, int] = (0, 0)
    is_loaded: bool = False
    value: str = ""
    errors: list[str] = []


class Browser:
    def __init__(
        self, checkout: Checkout, program: str, is_unfixed: Callable[[], Awaitable[bool]]
    ) -> None:
        self._checkout = checkout
        self._program = program
        self._is_unfixed = is_unfixed

    @classmethod
    async def find(
        cls, checkout: Checkout, is_unfixed: Callable[[], Awaitable[bool]]
    ) -> Self | None:
        """Return the sandbox's browser, or None if it has none."""
        found = await checkout.sandbox.run(f"type -P {' '.join(BROWSERS)}", timeout=SECONDS)
        programs = [line for line in found.output.splitlines() if line.startswith("/")]
        return cls(checkout, programs[0], is_unfixed) if programs else None

    async def screenshot(
        self, url: Path, width: Side = 1280, height: Side = 800, script: str = ""
    ) -> Answer:
        checkout = self._checkout
        address = local_address(url, checkout.root, checkout.sandbox.home)
        report = await self._visit(url=address, width=width, height=height, script=script)
        if report.failure:
            raise Refused("page_not_opened", url=address, cause=report.failure)
        image = await asyncio.to_thread(reencoded, report.png)
        kept = await asyncio.to_thread(reencoded, report.png, LARGEST_KEPT)
        if not (image and kept):
            raise Refused("browser_failed", cause="Its picture was damaged.")
        name = checkout.run_context.redact(printable(address))
        await checkout.run_context.journal.append(
            ScreenshotTaken(
                url=name.removeprefix(f"file://{quote(checkout.root)}/"),
                width=width,
                image=kept,
                is_before=await self._is_unfixed(),
            )
        )
        text = say("screenshot", url=address, width=width, height=height, report=report)
        return Answer(text, image=image)

    async def _visit(self, **orders: str | int) -> _Report:
        given = json.dumps({"program": self._program, **orders})
        command = shlex.join(["python3", "-I", "-c", _guest(), given])
        ran = await self._checkout.sandbox.run(command, timeout=SECONDS, keep=_REPORT_BYTES)
        if ran.timed_out:
            cause = f"It took over {SECONDS} s. The page or your script may never finish."
            raise Refused("browser_failed", cause=cause)
        try:
            return _Report.model_validate_json(ran.output)
        except ValidationError:
            raise Refused("browser_failed", cause=clip(ran.output.strip(), 2_000)) from None


def local_address(text: str, root: str, home: str) -> str:
    """Return the URL of a page on loopback or of a file. Raises Refused for anything else."""
    text = text.strip()
    if found := _LOCAL.fullmatch(text):
        scheme, host, port, rest = found.groups(default="")
        # Servers print the address that they listen on, which browsers refuse to connect to.
        return f"{scheme or 'http://'}{host.replace('0.0.0.0', '127.0.0.1')}{port}{rest}"
    if _REMOTE.match(text):
        raise Refused("not_local", url=text)
    if text.lower().startswith("file:///"):
        return text
    path = posixpath.normpath(absolute(text, root, home))
    return f"file:///{quote(path.lstrip('/'), safe='/#?=&', errors='replace')}"


@cache
def _guest() -> str:
    return (files(__package__) / "screenshot_guest.py").read_text(encoding="utf-8")
