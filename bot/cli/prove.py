"""`reprobot prove`."""

import logging
import secrets
from contextlib import closing
from pathlib import Path

from bot.cli.logs import configure_logs
from bot.cli.terminal import exit_code, print_json, print_result, show_progress
from bot.cli.wiring import local_mirror, open_database, working_provider
from bot.domain import Proof
from bot.errors import ReprobotError, UsageError
from bot.run import Source, prove_commit
from bot.run.outcome import reason_for
from bot.settings import Settings
from bot.store import Journal
from bot.workspace import Remote, read_config
from sandbox import SandboxError

_LISTED = 20


async def prove(repo: Path, base: str, head: str, sandbox: str | None, *, as_json: bool) -> int:
    settings = Settings.load()
    redact = settings.redactor()
    configure_logs(redact, logging.WARNING)
    name, mirror = await local_mirror(settings, repo)
    trusted = await mirror.fetch(Remote(str(repo)), base)
    tip = await mirror.fetch(Remote(str(repo)), head)
    source = Source(name, mirror, await mirror.merge_base(trusted, tip), trusted)
    await read_config(mirror, trusted)  # a mistake there is the caller's, not the change's
    provider = await working_provider(settings, sandbox)

    with closing(open_database(settings)) as database:
        journal = Journal(database, secrets.token_hex(8), redact)
        journal.watch(show_progress)
        try:
            proof = await prove_commit(provider, source, journal, tip)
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
    }
    for heading, tests in groups.items():
        if tests:
            lines += [f"\n{heading}:", *(f"  {test}" for test in tests[:_LISTED])]
        if len(tests) > _LISTED:
            lines.append(f"  and {len(tests) - _LISTED} more")
    if proof.still_passing:
        lines.append(f"\nOther tests that pass before and after: {proof.still_passing}")
    return "\n".join(lines)
