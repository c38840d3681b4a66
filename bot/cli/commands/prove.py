"""The `reprobot prove` command: runs the proof on an existing change, with no model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from bot.cli.logs import configure_logs
from bot.cli.run_output import exit_code, show_progress, show_running
from bot.cli.terminal import print_json, print_result, print_status
from bot.cli.wiring import local_source, open_local_run, probed_provider
from bot.domain import Check, Claim, Proof, Terms
from bot.domain.events import Event, Proved
from bot.errors import ReprobotError, UsageError
from bot.git import MirrorDamaged, Remote
from bot.languages.detect import read_config
from bot.report.cleaning import with_leaked_secrets
from bot.report.github.proof.job_summary import job_summary
from bot.report.plain import proof_in_words
from bot.run import prove_commit
from bot.run.branch import commits_of
from bot.run.outcome import reason_for
from bot.run.strangers import Stranger
from bot.settings import Settings
from sandbox import SandboxError

_MAX_LISTED = 20


def terms_of(claim: Claim | None, accept: Sequence[str]) -> Terms:
    accepted = dict.fromkeys(test.strip().removeprefix("./") for test in accept)
    return Terms(claim=claim or "fix", accepted=tuple(accepted), accepted_by="operator")


async def prove(
    repo: Path,
    base: str,
    head: str,
    sandbox: str | None,
    *,
    terms: Terms,
    flaky: Sequence[str],
    is_fork: bool,
    summary: Path | None,
    as_json: bool,
) -> int:
    settings = Settings.load()
    configure_logs(settings.redactor())
    _append(summary, "")  # report a bad path before a run starts
    source = await local_source(settings, repo, base)
    await read_config(source.mirror, source.trusted)  # report a bad config before a run starts
    tip = await source.mirror.fetch(Remote(str(repo)), head)
    # Nobody could be asked about new dependencies, so giving the command approves them.
    stranger = Stranger(tip, is_approved=True) if is_fork else None
    start = await source.mirror.merge_base(source.trusted, tip)
    source = replace(source, base=start, stranger=stranger)
    provider = await probed_provider(settings, sandbox, source.access.origin)

    decided: list[Proof] = []

    def announce(proof: Proof) -> None:
        decided.append(proof)
        (print_status if as_json else print_result)(proof.verdict)

    with open_local_run(settings) as run_context:
        run_context.journal.watch(_show_steps)
        run_context.on_progress = show_running
        attempt = partial(
            prove_commit,
            provider,
            source,
            run_context,
            tip,
            terms=terms,
            repeating=flaky,
            on_verdict=announce,
            states_command=False,
        )
        try:
            try:
                proof = await attempt()
            except MirrorDamaged:
                if decided:
                    raise
                proof = await attempt()  # the mirror has been rebuilt
        except UsageError:
            raise
        except (ReprobotError, SandboxError) as error:
            reason = reason_for(error, run_context.redact)
            if decided:  # only advisory checks were left, so the verdict stands
                proof = decided[0].with_checks(Check(name="checks", not_run=reason.detail))
            else:
                announce(proof := Proof(verdict="unproved", reasons=(reason,)))

    if as_json:
        print_json(proof.public())
    elif words := proof_in_words(proof, _MAX_LISTED).rstrip():
        print_result(words)
    if summary:
        commits = await commits_of(source.mirror, proof, source.base, tip)
        redact = with_leaked_secrets(run_context.redact, run_context.journal.events)
        _append(summary, job_summary(proof, commits, redact=redact, is_fork=is_fork))
    return exit_code(proof.verdict)


def _append(summary: Path | None, text: str) -> None:
    if not summary:
        return
    try:
        with summary.open("a", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"--summary {summary} cannot be written: {error.strerror}.") from None


def _show_steps(event: Event) -> None:
    if not isinstance(event, Proved):  # the verdict has been announced
        show_progress(event)
