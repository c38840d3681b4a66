"""Proving a commit that a person made, without a model."""

from collections.abc import Callable, Sequence

from bot.domain import Proof, Terms
from bot.domain.events import Proved, StageBegan
from bot.languages.detect import read_config
from bot.proof.verdict import A_FIX
from bot.run.prepare import Source, prepared
from bot.store import RunContext
from sandbox import Provider


async def prove_commit(
    provider: Provider,
    source: Source,
    run_context: RunContext,
    commit: str,
    *,
    terms: Terms = A_FIX,
    repeating: Sequence[str] = (),
    on_verdict: Callable[[Proof], None] | None = None,
    states_command: bool = True,
) -> Proof:
    """Prove and check a commit, without a model.

    The commit is a person's or has been approved, so its dependencies are installed. `on_verdict`
    gets the proof as soon as its verdict is final, before the checks that take time.
    `states_command` means that a description will give the proof's command, so it is confirmed.
    """
    config = await read_config(source.mirror, source.trusted)
    journal, tree = run_context.journal, await source.mirror.tree(commit)
    preparing = prepared(provider, source, config, run_context, approved=tree, needs_green=False)
    async with preparing as ready:
        guards = await ready.inspector.mask_secrets(tree)
        await ready.prover.check_base_for(tree, terms.claim)
        await journal.append(StageBegan(stage="prove"))
        proof = await ready.prover.prove(tree, terms=terms, repeating=repeating)
        # A change that fixes the only existing test, or the build, still counts.
        if proof.verdict != "proved" and terms.claim != "check":
            await ready.prover.check_base()
        if on_verdict:
            on_verdict(proof.with_checks(*guards))
        await journal.append(StageBegan(stage="review"))
        proof = await ready.inspector.inspect(tree, proof, states_command=states_command)
    await journal.append(Proved(base=source.base, tree=tree, proof=proof, terms=terms))
    return proof
