"""Replying in the inline review threads that a run was asked about."""

from bot import report
from bot.domain import Outcome
from bot.domain.events import Published
from bot.github.api.pulls import Pulls
from bot.github.reading.threads import INLINE
from bot.github.transport import unless_refused
from bot.report.github import answers
from bot.report.github.sections import footer, left_out
from bot.report.markdown import blocks
from bot.service.active_run import ActiveRun


async def answer_threads(
    active: ActiveRun, outcome: Outcome, commit: str | None, closing: str = ""
) -> bool:
    """Post one reply in each inline thread, and return whether GitHub took them all.

    The last ends with `closing`. Resolving the threads is left to the reviewer.
    """
    threads = [thread for thread in active.task.threads if thread.id.startswith(INLINE)]
    posted = 0
    for thread in threads:
        assert active.run.pull
        text = report.thread_reply(thread, outcome, commit, redact=active.run_context.redact)
        text = blocks(text, closing if thread is threads[-1] else "")
        first, key = int(thread.id.removeprefix(INLINE)), f"reply {active.run.id}"
        with unless_refused("reply in a thread"):  # it may have been deleted
            await Pulls(active.repo).reply_once(active.run.pull, first, key, text)
            posted += 1
    return posted == len(threads)


async def answer_questions(active: ActiveRun, outcome: Outcome) -> bool:
    """Reply for a run that changed no code, and return whether the replies say all there is.

    They do if every question was in an inline thread. The last one then has the run's cost.
    """
    threads, view, redact = active.task.threads, active.journal.view, active.run_context.redact
    is_all_inline = threads and all(thread.id.startswith(INLINE) for thread in threads)
    has_replied = bool(view.all(Published))  # before a retry, and a run has one reply per thread
    if has_replied or not is_all_inline:
        await answer_threads(active, outcome, None)
        return False
    notes = await active.keep_notes(outcome)
    closing = blocks(
        answers.TITLE_CHANGED if outcome.pull_title else "",
        left_out(active.task, view, redact),
        answers.notes(notes, redact, "Kept for later runs:") if notes else "",
        footer(outcome, active.log_url),
    )
    return await answer_threads(active, outcome, None, closing)
