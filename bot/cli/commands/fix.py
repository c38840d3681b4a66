"""The `reprobot fix` command: fixes an issue in a local repository, on a new branch."""

from collections.abc import Sequence
from pathlib import Path

from bot import report
from bot.cli.issue import read_task
from bot.cli.local_run import run_locally
from bot.cli.logs import configure_logs
from bot.cli.run_output import exit_code, run_json, save_page
from bot.cli.terminal import print_json, print_result, print_status
from bot.cli.wiring import local_source
from bot.domain import Claim, Outcome, Task
from bot.errors import ReprobotError
from bot.git import Identity, Mirror, Remote
from bot.languages.detect import read_config
from bot.report.run_log.log import RunLog
from bot.run.branch import Committer, branch_for, commits_of, read_commit_style
from bot.run.outcome import failed
from bot.run.prepare import check_size
from bot.settings import Settings
from bot.store import RunContext

AUTHOR = Identity("Reprobot", "reprobot@localhost")


async def fix(
    repo: Path,
    issue: str,
    sandbox: str | None,
    *,
    attach: Sequence[Path],
    claim: Claim | None,
    yes: bool,
    as_json: bool,
) -> int:
    settings = Settings.load()
    configure_logs(settings.redactor())
    task = (await read_task(issue, settings, attach)).model_copy(update={"claim": claim})
    source = await local_source(settings, repo, "HEAD")
    mirror, remote = source.mirror, Remote(str(repo))
    prefix = (await read_config(mirror, source.trusted)).branch_prefix
    await check_size(mirror, source.base)
    branch_for(task, await mirror.branches(remote, ""), prefix)  # raises before anything is spent

    outcome, run_context = await run_locally(settings, sandbox, task, source, yes=yes)
    journal, redact = run_context.journal, run_context.redact

    branch = None
    if outcome.offers_change:
        try:
            outcome, branch = await _commit_to_branch(
                task, outcome, mirror, remote, run_context, prefix
            )
        except ReprobotError as error:
            outcome = failed(outcome, error, redact)
    if branch:
        text = report.description(task, outcome, [report.Round(journal.events)], redact=redact).body
    else:
        text = report.ending(task, outcome, journal.events, redact=redact, on_github=False)
    if not as_json:
        print_result(text)
    log = RunLog(journal.run_id, task, journal.events, outcome, redact)
    page = save_page(settings, log, log.id)
    if as_json:
        print_json(run_json(outcome, branch, text, page))
    print_status(f"{outcome.kind}: the change is on {branch}" if branch else outcome.kind, "bold")
    return exit_code(outcome.kind)


async def _commit_to_branch(
    task: Task,
    outcome: Outcome,
    mirror: Mirror,
    remote: Remote,
    run_context: RunContext,
    prefix: str,
) -> tuple[Outcome, str]:
    work, proof = outcome.work, outcome.proof
    assert work
    assert proof
    style = await read_commit_style(mirror, work.base, AUTHOR)
    messages = report.commit_messages(task, outcome, redact=run_context.redact, style=style)
    committer = Committer(mirror, AUTHOR, run_context.journal.view.started_at, *messages)
    head = await committer.commit(work, work.base)
    branch = branch_for(task, await mirror.branches(remote, ""), prefix)
    await mirror.push(remote, head, branch)
    commits = await commits_of(mirror, proof, work.base, head)
    return outcome.model_copy(update={"commits": commits}), branch
