"""A run's log page outside the web server: saved as an HTML file, or printed."""

from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown
from rich.text import Text

from bot.cli.terminal import print_status
from bot.errors import UsageError
from bot.report.figures import duration, money
from bot.report.markdown.markup import blocks, quoted
from bot.report.run_log.log import RunLog
from bot.report.run_log.page import saved_page
from bot.report.run_log.steps import Step
from bot.settings import Settings

_MAX_LINES = 40
_DIFF_STYLES = {r"(?m)^\+.*": "green", r"(?m)^-.*": "red", r"(?m)^@.*": "cyan"}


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


def print_page(log: RunLog, *, whole: bool) -> None:
    """Print the run's log. Collapsed steps are omitted and long ones shortened, unless `whole`."""
    console = Console(highlight=False)
    facts = [log.repository, f"#{log.task.number}", duration(log.seconds), money(log.cost_usd)]
    console.print(Text(log.task.title, "bold"), Text(" · ".join(facts), "dim"), sep="\n")
    console.print(Text(f"\n{log.headline}\n", "bold"))
    said = log.summary and blocks("### The model's account", quoted(log.summary))
    console.print(Markdown(blocks(log.account, said), hyperlinks=False), "")
    for span in log.spans:
        cost = f", {money(span.cost_usd)}" if span.cost_usd else ""
        console.rule(Text(f"{span.stage} ({duration(span.seconds)}{cost})", "bold"), align="left")
        for entry in log.entries(span):
            lines = [_heading(entry.step), *_body(entry.step, whole)]
            console.print(Text("\n    ").join(lines), soft_wrap=True)


def _heading(step: Step) -> Text:
    line = Text.assemble((step.title, "bold red" if step.failed else "bold"))
    if step.seconds is not None:
        line.append(f"  exit {step.exit_code}, {duration(step.seconds)}", "dim")
    if step.subject:
        line.append(f"\n  $ {step.subject}" if step.kind == "command" else f"  {step.subject}")
    if step.blocked:
        line.append(f"\n  The sandbox blocked {', '.join(step.blocked)}", "red")
    return line


def _body(step: Step, whole: bool) -> list[Text]:
    if not step.text or (step.is_folded and not whole):
        return []
    text = Text.from_ansi(step.coloured) if step.coloured else Text(step.text)
    for pattern, style in _DIFF_STYLES.items() if step.kind == "edit" else ():
        text.highlight_regex(pattern, style)
    lines = [*text.split()]
    if whole or len(lines) <= _MAX_LINES:
        return lines
    half = _MAX_LINES // 2
    gap = Text(f"[… {len(lines) - _MAX_LINES:,} lines; --all shows them …]", "dim")
    return [*lines[:half], gap, *lines[-half:]]
