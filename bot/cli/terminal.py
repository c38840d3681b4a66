"""Terminal output. Progress goes to stderr and results to stdout."""

import json
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from bot.domain import READY, Outcome
from bot.text import printable


def print_status(text: str, style: str = "", *, one_line: bool = False) -> None:
    """Print a progress or status message to stderr."""
    console = Console(stderr=True)
    line = Text(printable(text), style=style)
    if one_line:
        line.truncate(max(console.width, 100), overflow="ellipsis")
    console.print(line, soft_wrap=True)


def run_json(
    outcome: Outcome, branch: str | None, description: str, page: Path | None
) -> dict[str, Any]:
    return {
        "outcome": outcome.kind,
        "branch": branch,
        "description": description,
        "proof": outcome.proof.public() if outcome.proof else None,
        "cost_usd": round(outcome.cost_usd, 6),
        "page": page and str(page),
    }


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, indent=2))


def print_result(text: str) -> None:
    print(printable(text), flush=True)


def exit_code(kind: str) -> int:
    return 0 if kind in READY else 1
