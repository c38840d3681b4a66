"""Posting our check run on a commit."""

from collections.abc import Sequence
from dataclasses import replace

from bot.domain import Outcome
from bot.domain.events import Event
from bot.github.api.checks import Checks
from bot.github.api.repository import Repo
from bot.github.transport import unless_refused
from bot.report.cleaning import with_leaked_secrets
from bot.report.github.check_run import RELEASE_CI, RETRY, Button, check_report
from bot.report.markdown import blocks
from bot.service.context import Context
from bot.service.publish.description import is_ci_held
from bot.service.stored_runs import log_url, rounds_of
from bot.store import Pull, Run


async def post_check_run(
    context: Context,
    repo: Repo,
    commit: str,
    outcome: Outcome,
    *,
    key: str,
    url: str | None,
    journals: Sequence[Sequence[Event]] = (),
    buttons: tuple[Button, ...] = (),
    caveat: str = "",
    is_neutral: bool = False,
) -> None:
    """Report an outcome on a commit, once for each key. The mirror must have the commit.

    Any secret that a change in `journals` ever held is masked. A `caveat` opens the summary.
    """
    redact = with_leaked_secrets(context.redact, *journals)
    mirror = await context.mirror_of(repo)
    paths = {finding.path for finding in (outcome.proof.findings if outcome.proof else ())}
    line_counts = {path: _line_count(await mirror.read(commit, path) or b"") for path in paths}
    check = check_report(outcome, line_counts, redact=redact, buttons=buttons, url=url)
    conclusion = "neutral" if is_neutral else check.conclusion
    check = replace(check, conclusion=conclusion, summary=blocks(caveat, check.summary))
    with unless_refused("report the verdict as a check run"):
        await Checks(repo).report_once(commit, key, check)


async def report_verdict(context: Context, repo: Repo, pull: Pull, run: Run, key: str) -> None:
    """Post the check run of one of our pull requests, whose proof `run` made."""
    applies = {
        RELEASE_CI: await is_ci_held(repo, pull, pull.head),
        RETRY: pull.outcome.kind == "unproved" and not pull.outcome.awaits_claim,
    }
    buttons = tuple(button for button, is_shown in applies.items() if is_shown)
    url = log_url(context.settings, run)
    journals = [each.events for _, each in await rounds_of(context, repo, pull.issue, pull.number)]
    await post_check_run(
        context, repo, pull.head, pull.outcome, key=key, url=url, journals=journals, buttons=buttons
    )


def _line_count(data: bytes) -> int:
    """Count lines as git does, where only a line feed ends one."""
    return data.removesuffix(b"\n").count(b"\n") + 1 if data else 0
