"""What a person at a terminal sees. Progress goes to stderr and results to stdout."""

import json
import sys
from typing import Any

from rich.console import Console
from rich.text import Text

from bot.domain import Finding, Outcome
from bot.events import (
    CommandRan,
    Event,
    FileEdited,
    Planned,
    Proved,
    Reproduced,
    SentBack,
    StageBegan,
)
from bot.text import printable

_STAGES = {
    "prepare": "Preparing the repository",
    "plan": "Looking for the cause",
    "reproduce": "Reproducing",
    "fix": "Fixing",
    "prove": "Proving",
    "review": "Checking and reviewing",
}


def tell(text: str, style: str = "", *, one_line: bool = False) -> None:
    console = Console(stderr=True)
    line = Text(printable(text), style=style)
    if one_line:
        line.truncate(max(console.width, 100), overflow="ellipsis")
    console.print(line, soft_wrap=True)


def show_progress(event: Event) -> None:
    from bot.checks.secrets import masked  # slow to load, and `locate` shows no progress

    match event:
        case StageBegan():
            tell(_STAGES[event.stage], "bold")
        case CommandRan(purpose="build", exit_code=0):
            pass
        case CommandRan():
            what = event.purpose or "$ " + " ".join(masked(event.command).split())
            result = "timed out" if event.timed_out else f"exit {event.exit_code}"
            tell(f"  {what[:70]}  ({result}, {event.seconds:.1f} s)", "dim")
        case FileEdited():
            tell(f"  edited {event.path}", "dim")
        case Proved():
            tell(f"  {event.proof.verdict}", "yellow" if event.proof.reasons else "green")
    for line, style in _items(event):
        tell(f"  {line}", style, one_line=True)


def _items(event: Event) -> list[tuple[str, str]]:
    match event:
        case Planned(plan=plan):
            return [
                (f"[{'x' if i < plan.done else ' '}] {s}", "") for i, s in enumerate(plan.steps)
            ]
        case Reproduced():
            return [(f"fails without a fix: {each.id}", "red") for each in event.reproducers[:5]]
        case SentBack():
            return [(f"sent back: {in_a_line(each)}", "yellow") for each in event.findings[:5]]
    return []


def in_a_line(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{place} ({finding.check}): {' '.join(finding.message.split())}".strip()


def run_json(outcome: Outcome, branch: str | None, description: str) -> dict[str, Any]:
    return {
        "outcome": outcome.kind,
        "branch": branch,
        "description": description,
        "proof": outcome.proof.public() if outcome.proof else None,
        "cost_usd": round(outcome.cost_usd, 6),
    }


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, indent=2))


def print_result(text: str) -> None:
    """A terminal that is not set to UTF-8 loses the symbols, rather than the result."""
    encoding = sys.stdout.encoding
    print(printable(text).encode(encoding, errors="replace").decode(encoding))


def exit_code(kind: str) -> int:
    return 0 if kind in ("proved", "checked") else 1
