"""The one comment that reports the proof of someone else's pull request."""

from bot.domain import Outcome
from bot.report.cleaning import Redact, cleaned
from bot.report.figures import duration
from bot.report.github.proof.checks import checks_section
from bot.report.github.proof.claims import lacks_a_test
from bot.report.github.proof.evidence import evidence
from bot.report.github.sections import heading
from bot.report.markdown import blocks, code, link

MAY_BE_FORGED = (
    "This code comes from a fork or a bot, and ran beside the test runner, so it could have forged "
    "the results. Read the change as well."
)
NEUTRAL_UNTIL_ASKED = (
    "The check is neutral, as no maintainer asked for this commit: `/agent prove` does."
)
OFFER_OF_A_TEST = (
    "**Next:** if this fixes a bug, add a test that fails without it, or a maintainer can say "
    "`/agent test` to have one written. If it does not, they can say `/agent prove refactor`, "
    "`/agent prove upgrade` or `/agent prove check`."
)


def about(head: str, text: str) -> str:
    """Add the commit to a text about its proof."""
    return blocks(text, f"This is about commit {code(head[:7])}, and no later one.")


def proving(head: str, log_url: str | None) -> str:
    watch = link("Watch the run", log_url) if log_url else ""
    return about(head, blocks("### ⏳ Proving this pull request", watch))


def caveat(*, is_strangers: bool, is_unasked: bool) -> str:
    """Render what limits the trust in a proof of a stranger's code."""
    if not is_strangers:
        return ""
    return f"{MAY_BE_FORGED} {NEUTRAL_UNTIL_ASKED}" if is_unasked else MAY_BE_FORGED


def verdict(outcome: Outcome, head: str, caveat: str, log_url: str | None, redact: Redact) -> str:
    outcome = cleaned(outcome, redact)
    log = [link("full run log", log_url)] if log_url else []
    return blocks(
        about(head, heading(outcome)),
        caveat,
        evidence(outcome),
        checks_section(outcome),
        OFFER_OF_A_TEST if outcome.proof and lacks_a_test(outcome.proof) else "",
        " · ".join([duration(outcome.seconds), "no model was used", *log]),
    )
