"""Live progress lines on the terminal for a run's events."""

from bot.cli.terminal import print_status
from bot.domain.events import (
    CommandRan,
    Event,
    FileEdited,
    Planned,
    Proved,
    Reproduced,
    SentBack,
    StageBegan,
)
from bot.redaction import masked
from bot.report.plain import format_finding
from bot.report.wording import STAGES


def show_progress(event: Event) -> None:
    match event:
        case StageBegan():
            print_status(STAGES[event.stage], "bold")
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
