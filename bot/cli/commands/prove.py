"""The `reprobot prove` command: runs the proof on an existing change, with no model."""

import logging
import secrets
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from bot.cli.logs import configure_logs
from bot.cli.progress import show_progress
from bot.cli.terminal import exit_code, print_json, print_result
from bot.cli.wiring import local_source, open_database, probed_provider
from bot.domain import Proof
from bot.errors import ReprobotError, UsageError
from bot.git import MirrorDamaged, Remote
from bot.report.plain import proof_in_words
from bot.run import prove_commit
from bot.run.outcome import reason_for
from bot.settings import Settings
from bot.store import Journal, RunContext
from sandbox import SandboxError

_MAX_LISTED = 20


async def prove(
    repo: Path, base: str, head: str, sandbox: str | None, *, flaky: Sequence[str], as_json: bool
) -> int:
    settings = Settings.load()
    redact = settings.redactor()
    configure_logs(redact, logging.WARNING)
    source = await local_source(settings, repo, base)
    tip = await source.mirror.fetch(Remote(str(repo)), head)
    source = replace(source, base=await source.mirror.merge_base(source.trusted, tip))
    provider = await probed_provider(settings, sandbox, source.access.origin)

    with closing(open_database(settings)) as database:
        journal = Journal(database, secrets.token_hex(8))
        run_context = RunContext(database, journal, redact)
        journal.watch(show_progress)
        attempt = partial(prove_commit, provider, source, run_context, tip, repeating=flaky)
        try:
            try:
                proof = await attempt()
            except MirrorDamaged:  # the mirror has been rebuilt, so retry
                proof = await attempt()
        except UsageError:
            raise
        except (ReprobotError, SandboxError) as error:
            proof = Proof(verdict="unproved", reasons=(reason_for(error, run_context.redact),))

    if as_json:
        print_json(proof.public())
    else:
        print_result(f"{proof.verdict}\n{proof_in_words(proof, _MAX_LISTED)}".rstrip())
    return exit_code(proof.verdict)
