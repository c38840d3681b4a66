"""The evidence for a verdict: what the tests did, what weakens that, and how to check it."""

import re
import shlex
from collections.abc import Iterable, Sequence

from bot.domain import (
    READY,
    Commits,
    Outcome,
    Proof,
    Reason,
)
from bot.report.figures import count
from bot.report.github.proof.claims import accepted_tests, how_to_settle, old_and_new
from bot.report.github.sections import cause, explained, heading, reason_code
from bot.report.markdown import (
    blocks,
    blocks_within,
    bullets,
    cell,
    code,
    fence,
    phrase,
    within,
)
from bot.report.plain import format_finding, mutants_in_words
from bot.report.wording import (
    BY_SCRIPT,
    CHANGED_EXPECTATIONS,
    CLAIMS,
    GATES,
    TESTS_EDITED,
    UNFINISHED,
    WEAKNESSES,
)

_EVIDENCE_LIMIT = 18_000
_ROWS = 10
_TABLE_WIDTH = 90
"""About how many characters fit in the first two columns on GitHub."""
_NAME_LIMIT = 200
_REASONS = 6
_REASON_LIMIT = 1_000
_COMMAND_LIMIT = 4_000
_INLINE_COMMAND = 160

_Row = tuple[str, str, str]


def verdict_section(outcome: Outcome, on_github: bool = True) -> str:
    """Render the verdict's heading, why the run ended, and the evidence."""
    return blocks(heading(outcome), cause(outcome), evidence(outcome, on_github))


def evidence(outcome: Outcome, on_github: bool = True) -> str:
    """Render what the proof showed, leaving out its longest parts if it does not fit."""
    proof = outcome.proof
    if proof is None:
        return "No proof was made of this change." if outcome.kind == "unproved" else ""
    return blocks_within(
        _EVIDENCE_LIMIT,
        accepted_tests(proof),
        _names(CHANGED_EXPECTATIONS, proof.changed_expectations, most=2 * _ROWS),
        _verdict_note(outcome, proof),
        *_reasons(() if proof.awaits_claim else proof.reasons),
        _weaknesses(proof),
        _names("**Skipped** near this change, so they show nothing:", proof.skipped_nearby),
        _resolved(proof),
        _table(proof, outcome.commits),
        mutants_in_words(proof),
        old_and_new(proof),
        how_to_settle(proof, on_github),
        _flaky_table(proof),
        _weaker_proof(proof),
        BY_SCRIPT if proof.by_script else "",
        phrase(proof.extent, 1_500),
        _names("**Look at** what makes tests easier to pass:", proof.flags, most=_ROWS),
        _names("**The tests ran without** these, which could not be fetched:", proof.missing),
        TESTS_EDITED if outcome.test_edited else "",
        _names("**Flaky**, so not counted either way:", proof.flaky),
        _names("**Already failing** before this change:", proof.already_failing),
        _check_it_yourself(proof, outcome.commits),
    )


def _verdict_note(outcome: Outcome, proof: Proof) -> str:
    if proof.claim in CLAIMS and (outcome.kind in READY or outcome.awaits_claim):
        return CLAIMS[proof.claim].note
    if outcome.kind == "checked":
        return "Only tests or documentation changed, so there is no failing test to turn green."
    if outcome.kind != "proved" and proof.verdict != "unproved":
        return UNFINISHED
    return ""


def _weaknesses(proof: Proof) -> str:
    items = [
        f"{WEAKNESSES.get(each.code) or within(60, code, each.code)}: {phrase(each.detail, 400)}"
        for each in proof.weaknesses
    ]
    return blocks("**What weakens this proof:**", bullets(items, str, 5)) if items else ""


def _resolved(proof: Proof) -> str:
    items = [within(300, code, format_finding(finding)) for finding in proof.resolved]
    lead = f"**{count(len(items), 'finding')} resolved:**"
    return blocks(lead, bullets(items, str, _ROWS)) if items else ""


def _reasons(reasons: Sequence[Reason]) -> list[str]:
    shown = [
        explained(f"**{gate}**", reason.detail.removeprefix(gate), _REASON_LIMIT)
        for reason in reasons[:_REASONS]
        for gate in [_gate(reason.code)]
    ]
    if len(reasons) > _REASONS:
        shown.append(f"… and {count(len(reasons) - _REASONS, 'more reason')}.")
    return shown


def _gate(name: str) -> str:
    return GATES.get(name) or f"The proof does not hold. {reason_code(name)}"


def _table(proof: Proof, commits: Commits | None) -> str:
    broken = [(_name(test), "✅", "❌") for test in proof.regressions[:_ROWS]]
    shown = proof.reproducers[:_ROWS]
    failures = [_failure(test.failure, test.by_load_error) for test in shown]
    # A browser does not wrap a long word, so it would push the last column out of view.
    width = _longest_word(test.id for test in shown) + _longest_word(failures)
    name = _wrappable_name if width > _TABLE_WIDTH else _name
    fixed = [
        (name(test.id), "❌ the same" if failure == above and "`" in failure else failure, "✅")
        for test, failure, above in zip(shown, failures, ["", *failures], strict=False)
    ]
    added = [(name(test), "new", "✅") for test in proof.new_passing[:_ROWS]]
    rows = [
        *broken,
        *_more(proof.regressions, "regression", "✅", "❌"),
        *((_name(test), "", "❌") for test in proof.not_green[:_ROWS]),
        *_more(proof.not_green, "failing test", "", "❌"),
        *fixed,
        *_more(proof.reproducers, "reproducer", "❌", "✅"),
        *added,
        *_more(proof.new_passing, "new test", "new", "✅"),
    ]
    if proof.still_passing:
        rows.append((count(proof.still_passing, "other test" if rows else "test"), "✅", "✅"))
    if proof.skipped:
        rows.append((count(proof.skipped, "skipped test"), "", "not run"))
    if not rows:
        return ""
    lines = [_header(proof, commits), ("---", "---", "---"), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _header(proof: Proof, commits: Commits | None) -> _Row:
    before = "Before the fix" if proof.reproducers else "Before"
    if commits is None:
        return "Test", before, "After"
    start = commits.test if proof.reproducers and commits.test else commits.base
    return "Test", f"{before} ({cell(start[:7])})", f"After ({cell(commits.head[:7])})"


def _name(test: str) -> str:
    return within(_NAME_LIMIT, cell, test)


def _wrappable_name(test: str) -> str:
    """Render a test's id in pieces, which end at each `::`."""

    def pieces(value: str) -> str:
        return " ".join(filter(None, map(cell, re.split("(?<=::)", value))))

    return within(_NAME_LIMIT, pieces, test)


def _longest_word(texts: Iterable[str]) -> int:
    return max((len(word) for text in texts for word in text.split()), default=0)


def _failure(message: str, by_load_error: bool) -> str:
    mark = "❌ did not load:" if by_load_error else "❌"
    first_line = message.strip().partition("\n")[0]
    return f"{mark} {within(_NAME_LIMIT, cell, first_line)}".rstrip(": ")


def _more(tests: Sequence[object], noun: str, before: str, after: str) -> list[_Row]:
    rest = len(tests) - _ROWS
    return [(f"… and {count(rest, f'more {noun}')}", before, after)] if rest > 0 else []


def _flaky_table(proof: Proof) -> str:
    rows = [
        f"| {_name(t.id)} | {t.failed_before} of {t.runs_before} "
        f"| {t.failed_after} of {t.runs_after} |"
        for t in proof.tallies[:_ROWS]
    ]
    header = ["| Flaky test | Failed before | Failed after |", "| --- | --- | --- |"]
    return "\n".join([*header, *rows]) if rows else ""


def _weaker_proof(proof: Proof) -> str:
    unloaded = sum(test.by_load_error for test in proof.reproducers)
    if not unloaded:
        return ""
    return (
        f"**A weaker proof** for {count(unloaded, 'test')}: before the fix the test file did not "
        "load, so its assertions were never seen to fail. Check that they test what was asked for."
    )


def _names(lead: str, tests: Sequence[str], most: int = _ROWS // 2) -> str:
    if not tests:
        return ""
    return blocks(lead, bullets(tests, lambda test: within(_NAME_LIMIT, code, test), most))


def _check_it_yourself(proof: Proof, commits: Commits | None) -> str:
    if commits is None or not proof.command.strip():
        return ""
    fetch = f"To get the commits: {code(f'git fetch origin {commits.fetch}')}"
    return blocks(fetch if commits.fetch else "", _how_to_check(proof, commits))


def _how_to_check(proof: Proof, commits: Commits) -> str:
    if proof.reproducers and not commits.test:
        return _check_without_a_test_commit(proof, commits)
    if len(proof.command) > _COMMAND_LIMIT:  # half a command would be worse than none
        return f"Check it yourself: {_where_to_run('run the tests above', proof, commits)}"
    if "\n" in proof.command or len(proof.command) > _INLINE_COMMAND:
        lead = f"Check it yourself: {_where_to_run('run this command', proof, commits)}"
        return blocks(lead, fence(proof.command, "sh"))
    start = commits.test if proof.reproducers and commits.test else commits.head
    command = code(f"git checkout {start[:7]} && {proof.command}")
    if not proof.reproducers:
        return f"Check it yourself: {command}"
    return f"Check it yourself: {command} fails; the same at {code(commits.head[:7])} passes."


def _where_to_run(action: str, proof: Proof, commits: Commits) -> str:
    test, head = code((commits.test or commits.base)[:7]), code(commits.head[:7])
    if not proof.reproducers:
        return f"{action} at {head}."
    return f"{action} at {test} to see the failure, and at {head} to see it gone."


def _check_without_a_test_commit(proof: Proof, commits: Commits) -> str:
    """Explain how to check a revision, where no commit has all the tests without the fix."""
    base, head = commits.base[:7], commits.head[:7]
    tests = f"git restore --source {head} -- {shlex.join(proof.test_files)}"
    script = f"git checkout {base}\n{tests}\n{proof.command}"
    if proof.tests_share_files or len(script) > _COMMAND_LIMIT:
        return f"Check it yourself: take the tests of {code(head)} to {code(base)}, and run them."
    return blocks(
        f"Check it yourself: this fails, and the same tests pass at {code(head)}.",
        fence(script, "sh"),
    )
