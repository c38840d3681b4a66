"""Terminal output. Progress goes to stderr and results to stdout."""

import json
from typing import Any

from rich.console import Console
from rich.text import Text

from bot.text import printable


def print_status(text: str, style: str = "", *, one_line: bool = False) -> None:
    """Print a progress or status message to stderr."""
    console = Console(stderr=True)
    line = Text(printable(text), style=style)
    if one_line:
        line.truncate(max(console.width, 100), overflow="ellipsis")
    console.print(line, soft_wrap=True)


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, indent=2))


def print_result(text: str) -> None:
    print(printable(text), flush=True)
