"""The parts of a proof that a maintainer settles: its claim, and the old tests that it breaks."""

from collections.abc import Collection
from functools import partial

from bot.domain import Proof, Rewrite
from bot.report.figures import count
from bot.report.markdown import blocks, bullets, code, fence, side_by_side, within

_ACCEPTED = 10
_REWRITES = 3
_NAME_LIMIT = 200
_CODE_LIMIT = 900

IF_IT_IS_NO_FIX = (
    "If it is not meant to fix a bug, say `/agent claim refactor`, `/agent claim upgrade` or "
    "`/agent claim check` on it."
)


def lacks_a_test(proof: Proof) -> bool:
    """Check whether a change was taken for a fix, and no test fails without it."""
    return proof.claim == "fix" and any(reason.code == "not_red" for reason in proof.reasons)


def accepted_tests(proof: Proof) -> str:
    if not proof.accepted:
        return ""
    who = f" by {within(60, code, proof.accepted_by)}" if proof.accepted_by.strip() else ""
    lead = f"**Accepted**{who}: this change breaks {count(len(proof.accepted), 'test')} on purpose."
    return blocks(lead, bullets(proof.accepted, partial(within, _NAME_LIMIT, code), _ACCEPTED))


def old_and_new(proof: Proof) -> str:
    """Render each broken test beside its new version, those that are not yet accepted first."""
    rewrites = sorted(proof.rewrites, key=lambda each: each.id not in proof.regressions)
    rest = len(rewrites) - _REWRITES
    return blocks(
        *map(_rewrite, rewrites[:_REWRITES]),
        f"… and the code of {count(rest, 'more test')} is not shown." if rest > 0 else "",
    )


def _rewrite(test: Rewrite) -> str:
    if test.after == test.before:
        after = "Unchanged."
    else:
        after = within(_CODE_LIMIT, fence, test.after) if test.after else "Removed or renamed."
    before = within(_CODE_LIMIT, fence, test.before)
    return blocks(f"{within(_NAME_LIMIT, code, test.id)}:", side_by_side(before, after))


def how_to_settle(proof: Proof, on_github: bool) -> str:
    """Name the command that accepts the model's claim or the regressions, if there are any."""
    claim = f"the claim `{proof.claim}`"
    if proof.awaits_claim:
        how = _command(on_github, [f"--claim {proof.claim}"])
        return f"Only the model has made {claim}. If that is what was wanted, {how}."
    if not proof.regressions:
        return ""
    is_fix = proof.claim == "fix"
    how = _command(on_github, [*([] if is_fix else [f"--claim {proof.claim}"]), "--accept TEST"])
    return (
        f"If the change is meant to break {count(len(proof.regressions), 'test')}, {how}. That "
        f"excuses no other test and no later change{'' if is_fix else f', and accepts {claim}'}."
    )


def _command(on_github: bool, options: Collection[str]) -> str:
    if on_github:
        return "a maintainer can say `/agent accept`"
    return f"run `reprobot prove` on the branch with `{' '.join(options)}`"
