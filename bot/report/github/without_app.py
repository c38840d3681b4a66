"""What is said on GitHub only when Reprobot runs with a token, and no App is listening."""

from bot.report.markdown import blocks, code, link

UNFINISHED = "### ⏳"
"""How a status comment begins until its run has ended."""
INTERRUPTED = blocks(
    f"{UNFINISHED} Interrupted",
    "The job was cancelled, or ran out of time, before the run had ended.",
    "**Next:** Run the job again.",
)
NO_COMMANDS = (
    "> [!NOTE]\n"
    "> Reprobot runs here without its App, so nothing listens for commands, replies or reviews. "
    "For a new run, comment on the issue, then remove its label and add it again. "
    "To start CI that is held, push a commit with no skip marker."
)


def with_no_commands(text: str) -> str:
    """Add the note that commands do nothing to a text that offers one, unless it has the note."""
    offers = "`/agent" in text or "Answer in a comment." in text
    return blocks(text, NO_COMMANDS) if offers and NO_COMMANDS not in text else text


def opened_before_interruption(pull_url: str) -> str:
    return blocks(
        "### A pull request is open",
        f"The job was interrupted after it had opened {link('the pull request', pull_url)}, "
        "whose description has the verdict and the cost.",
    )


def pushed_without_pull(branch: str) -> str:
    return f"The work is on the branch {code(branch)}, from which you can open the pull request."
