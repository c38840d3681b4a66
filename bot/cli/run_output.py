"""What a command gives of a run: live progress, a saved page, JSON and an exit code."""

from pathlib import Path
from typing import Any

from bot.cli.terminal import print_status
from bot.domain import READY, Outcome
from bot.domain.events import (
    AttemptBegan,
    CommandRan,
    Event,
    FileEdited,
    Planned,
    Proved,
    Reproduced,
    SentBack,
    StageBegan,
)
from bot.errors import UsageError
from bot.redaction import masked
from bot.report.plain import format_finding
from bot.report.run_log.log import RunLog
from bot.report.web import saved_page
from bot.report.wording import STAGES
from bot.settings import Settings


def show_progress(event: Event) -> None:
    match event:
        case StageBegan():
            print_status(STAGES[event.stage], "bold")
        case AttemptBegan():
            print_status(f"Starting afresh: attempt {event.number}", "bold yellow")
        case CommandRan(purpose="build", exit_code=0):
            pass
        case CommandRan():
            what = event.purpose or "$ " + " ".join(masked(event.command).split())
            result = "timed out" if event.timed_out else f"exit {event.exit_code}"
            print_status(f"  {what[:70]}  ({result}, {event.seconds:.1f} s)", "dim")
        case FileEdited():
            print_status(f"  edited {event.path}", "dim")
        case Proved():
            print_status(f"  {event.proof.verdict}", "yellow" if event.proof.reasons else "green")
    for line, style in _items(event):
        print_status(f"  {line}", style, one_line=True)


def show_running(purpose: str, seconds: float, line: str) -> None:
    print_status(f"  {purpose}, {seconds:.0f} s so far  {line}".rstrip(), "dim", one_line=True)


def _items(event: Event) -> list[tuple[str, str]]:
    match event:
        case Planned(plan=plan):
            return [
                (f"[{'x' if i < plan.done else ' '}] {s}", "") for i, s in enumerate(plan.steps)
            ]
        case Reproduced():
            return [(f"fails without a fix: {each.id}", "red") for each in event.reproducers[:5]]
        case SentBack():
            return [(f"sent back: {format_finding(each)}", "yellow") for each in event.findings[:5]]
    return []


def save_page(settings: Settings, log: RunLog, name: str) -> Path | None:
    """Save the log as HTML and return its path. A failure only warns, so the result is not lost."""
    try:
        path = settings.data_folder("pages") / f"{name}.html"
        path.write_text(saved_page(log), encoding="utf-8")
    except (OSError, UsageError) as error:
        print_status(f"The run log could not be saved: {error}", "yellow")
        return None
    print_status(f"The run log: {path.as_uri()}")
    return path


def run_json(
    outcome: Outcome, branch: str | None, description: str, page: Path | None
) -> dict[str, Any]:
    return {
        "outcome": outcome.kind,
        "branch": branch,
        "description": description,
        "proof": outcome.proof.public() if outcome.proof else None,
        "cost_usd": round(outcome.cost_usd, 6),
        "attempts": outcome.attempts,
        "attempt": outcome.attempt,
        "page": page and str(page),
    }


def exit_code(kind: str) -> int:
    return 0 if kind in READY else 1
