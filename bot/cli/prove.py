"""`reprobot prove`."""

import logging
import secrets
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from bot.cli.logs import configure_logs
from bot.cli.terminal import exit_code, in_a_line, print_json, print_result, show_progress
from bot.cli.wiring import local_source, open_database, working_provider
from bot.domain import Proof
from bot.errors import ReprobotError, UsageError
from bot.run import prove_commit
from bot.run.outcome import reason_for
from bot.settings import Settings
from bot.store import Journal
from bot.workspace import Remote
from sandbox import SandboxError

_LISTED = 20


async def prove(
    repo: Path, base: str, head: str, sandbox: str | None, *, flaky: Sequence[str], as_json: bool
) -> int:
    settings = Settings.load()
    redact = settings.redactor()
    configure_logs(redact, logging.WARNING)
    source = await local_source(settings, repo, base)
    tip = await source.mirror.fetch(Remote(str(repo)), head)
    source = replace(source, base=await source.mirror.merge_base(source.trusted, tip))
    provider = await working_provider(settings, sandbox, source.access.origin)

    with closing(open_database(settings)) as database:
        journal = Journal(database, secrets.token_hex(8), redact)
        journal.watch(show_progress)
        try:
            proof = await prove_commit(provider, source, journal, tip, repeating=flaky)
        except UsageError:
            raise
        except (ReprobotError, SandboxError) as error:
            proof = Proof(verdict="unproved", reasons=(reason_for(error, redact),))

    if as_json:
        print_json(proof.public())
    else:
        print_result(_in_words(proof))
    return exit_code(proof.verdict)


def _in_words(proof: Proof) -> str:
    lines = [proof.verdict, *(f"\n{reason.code}: {reason.detail}" for reason in proof.reasons)]
    groups = {
        "Changed expectations": proof.changed_expectations,
        "Fail before the fix and pass after": [
            r.id for r in proof.reproducers if not r.by_load_error
        ],
        "Could not load before the fix and pass after (a weaker proof)": [
            r.id for r in proof.reproducers if r.by_load_error
        ],
        "New, and pass": proof.new_passing,
        "Regressions": proof.regressions,
        "Flaky": proof.flaky,
        "Already failing": proof.already_failing,
        "Failures before and after": [
            f"{t.id}: {t.failed_before} of {t.runs_before}, then {t.failed_after} of {t.runs_after}"
            for t in proof.tallies
        ],
        "Makes tests easier to pass": proof.flags,
        "Could not be fetched": proof.missing,
        "Look at": [in_a_line(finding) for finding in proof.findings],
        "Not run": [f"{check.name}: {check.not_run}" for check in proof.checks if check.not_run],
    }
    for heading, tests in groups.items():
        if tests:
            lines += [f"\n{heading}:", *(f"  {test}" for test in tests[:_LISTED])]
        if len(tests) > _LISTED:
            lines.append(f"  and {len(tests) - _LISTED} more")
    if proof.still_passing:
        lines.append(f"\nOther tests that pass before and after: {proof.still_passing}")
    if proof.by_script:
        lines.append("\nThis is a weaker proof: a script's exit code stood for a test's result.")
    return "\n".join([*lines, *filter(None, [proof.extent])])
