"""Running a task from a terminal, where the operator answers its questions."""

import asyncio
import sys

from bot.cli.run_output import show_progress, show_running
from bot.cli.terminal import print_status
from bot.cli.wiring import open_local_run, open_run_services
from bot.domain import Outcome, Post, Task
from bot.domain.events import MaintainerMessage
from bot.run import Source, run_task
from bot.run.attempts import stop_waiting
from bot.settings import Settings
from bot.store import RunContext
from bot.text import printable


async def run_locally(
    settings: Settings, sandbox: str | None, task: Task, source: Source, *, yes: bool
) -> tuple[Outcome, RunContext]:
    """Run the task until it ends, or waits for an answer that the operator does not give."""
    with open_local_run(settings) as run_context:
        journal = run_context.journal
        journal.watch(show_progress)
        run_context.on_progress = show_running
        async with open_run_services(settings, sandbox, source.access.origin) as services:
            outcome = await run_task(task, source, services, run_context)
            while message := await _ask_operator(outcome, f"answer-{len(journal.events)}", yes=yes):
                await journal.append(message)
                outcome = await run_task(task, source, services, run_context)
            outcome = await stop_waiting(journal)
    return outcome, run_context


async def _ask_operator(outcome: Outcome, key: str, *, yes: bool) -> MaintainerMessage | None:
    """Get the operator's answer or approval for a waiting run. Return None to end the run."""
    reason = outcome.reason
    if outcome.kind != "waiting" or not reason:
        return None
    said = "y" if yes and reason.asks_approval else ""
    if not said and sys.stdin.isatty():
        print_status(reason.detail)
        how = "Approve? Type y, or what to do instead" if reason.asks_approval else "Your answer"
        print_status(f"{how}. An empty line ends the run.", "bold")
        said = (await asyncio.to_thread(sys.stdin.readline)).strip()
    if reason.asks_approval and said.lower() in ("y", "yes"):
        return MaintainerMessage(key=key, approval=reason)
    if said.lower() in ("", "n", "no") and (reason.asks_approval or not said):
        return None
    return MaintainerMessage(
        key=key, posts=(Post(author="operator", role="writer", text=printable(said)),)
    )
