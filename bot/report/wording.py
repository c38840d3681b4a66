"""The wording of each outcome and each reason, and what a maintainer can do about it."""

from typing import NamedTuple

from bot.config import PATHS
from bot.domain import COUNTER_EXAMPLE, Claim, OutcomeKind
from bot.domain.events import Stage

_CONFIG = f"`{PATHS[0]}`"
_OPERATOR = "whoever runs this Reprobot"
_START_AFRESH = "To start afresh, remove the label from the issue and add it again."
_REPEAT_COMMAND = "To start afresh, repeat the command that began this work."
TELL_MORE = "It may help to point to the cause in {place}, or to ask for less."

HEADINGS: dict[OutcomeKind, str] = {
    "proved": "✅ Proved",
    "checked": "☑️ Checked",
    "unproved": "⚠️ Not proved",
    "answered": "💬 Answered",
    "reproduced": "🐞 Reproduced",
    "not_reproduced": "🔍 Not reproduced",
    "waiting": "💬 Waiting for an answer",
    "stopped": "⏹️ Stopped",
    "failed": "❌ Failed",
}


class ClaimWording(NamedTuple):
    shown: str
    """The heading for a claim that holds."""
    note: str


CLAIMS: dict[Claim, ClaimWording] = {
    "check": ClaimWording(
        "Findings resolved",
        "The repository's own checks have fewer findings, with none added or silenced.",
    ),
    "refactor": ClaimWording(
        "Behaviour unchanged",
        "This is a refactor: the existing tests still pass. No test goes from failing to passing, "
        "so nothing shows that a bug is fixed or that the code is faster.",
    ),
    "upgrade": ClaimWording(
        "Dependencies upgraded",
        "This is an upgrade: the existing tests pass with the new dependencies. No test goes from "
        "failing to passing, so nothing shows that a bug is fixed.",
    ),
}

WEAKNESSES = {
    "missing_name": "the test failed only on a missing name",
    "no_mutant_caught": "the tests caught no wrong version of the fix",
    "reads_source": "the test reads the source as text",
    "not_traced": "the tests were not seen to run the change",
    COUNTER_EXAMPLE: "the reviewer found a counter-example",
}

STAGES: dict[Stage, str] = {
    "prepare": "Setting up the repository",
    "plan": "Reading the code and making a plan",
    "reproduce": "Writing a test that shows the problem",
    "fix": "Working on the fix",
    "prove": "Running the tests with and without the fix",
    "review": "Checking and reviewing the change",
}


class Wording(NamedTuple):
    happened: str
    remedy: str = ""
    """What to do about it. `{place}` stands for where the work was asked for."""
    quotes_model: bool = False
    """Whether the reason's detail is the model's own Markdown, not a program's message."""
    remedy_on_theirs: str = ""
    """The remedy on someone else's pull request, if it differs by more than the place."""


def _budget(what: str, key: str) -> Wording:
    return Wording(
        f"The run reached its limit on {what} before the model had finished.",
        f"Ask for less, or raise `budget.{key}` in {_CONFIG}, up to the limit set by {_OPERATOR}.",
    )


ENDINGS = {
    "budget_usd": _budget("cost", "usd"),
    "budget_minutes": _budget("time", "minutes"),
    "budget_turns": _budget("turns", "turns"),
    "budget_daily": Wording(
        "The budget for the day is spent.", f"Wait until then, or ask {_OPERATOR} to raise it."
    ),
    "stuck": Wording("The model kept repeating a call that failed.", TELL_MORE),
    "no_submit": Wording("The model stopped without submitting its work.", TELL_MORE),
    "no_test": Wording(
        "The model says that no test can show this change:",
        "If a test can show it, say how in {place}.",
        quotes_model=True,
    ),
    "gave_up": Wording("The model gave up. Its reason:", TELL_MORE, quotes_model=True),
    "question": Wording("The model has a question:", "Answer it in {place}.", quotes_model=True),
    "approve_plan": Wording("The model's plan needs a maintainer's approval:"),
    "approve_command": Wording("The model wants to run a command that needs approval:"),
    "approve_dependency": Wording(
        "The change needs other dependencies. Installing them runs their code with the network "
        "open, so that needs a maintainer's approval:"
    ),
    "approve_push": Wording("The change is ready, and pushing it needs a maintainer's approval."),
    "stopped": Wording("The run was stopped:"),
    "conflict": Wording(
        "Someone changed the branch meanwhile, in a way that conflicts with this work, so nothing "
        "was pushed."
    ),
    "no_backport": Wording("Nothing was backported:"),
    "their_workflows": Wording(
        "This pull request changes `.github/workflows/`, where Reprobot may not write, so its "
        "commits cannot go on a branch of Reprobot's:",
        "Do this one by hand, or move the changes to workflows to a pull request of their own.",
    ),
    "refusal": Wording("The model declined to work on this.", "Rewording {place} may help."),
    "context_full": Wording(
        "The conversation grew too long for the model.",
        "Split the request into smaller ones, or name the files that matter.",
    ),
    "model_error": Wording(
        "The model's API gave no usable reply.",
        f"If it happens again, ask {_OPERATOR} to check its API key, credit and rate limits.",
    ),
    "sandbox_error": Wording(
        "The sandbox that runs the repository's code failed.",
        f"If it happens again, ask {_OPERATOR} to check its sandbox.",
    ),
    "git_error": Wording(
        "A git command failed.", f"If it happens again, show the message to {_OPERATOR}."
    ),
    "clone_failed": Wording(
        "The repository could not be copied into the sandbox.",
        f"If it happens again, ask {_OPERATOR} to check its sandbox.",
    ),
    "too_large": Wording("This is past one of Reprobot's limits on size:"),
    "bad_change": Wording("The model's change could not be made into a commit."),
    "no_recipe": Wording(
        "Reprobot could not work out how to install this repository and run its tests.",
        f"Give the commands as `setup` and `test` in {_CONFIG} on the default branch.",
    ),
    "missing_toolchain": Wording("The sandbox lacks a tool that this repository needs."),
    "setup_failed": Wording(
        "Installing the repository failed.",
        f"Give commands that work as `setup` in {_CONFIG} on the default branch.",
    ),
    "secret_in_snapshot": Wording(
        "Set-up may have left one of this repository's secrets where the model could read it.",
        f"Correct `setup` in {_CONFIG} on the default branch.",
    ),
    "broken_base": Wording(
        "No test passes before any change is made, so nothing could be proved.",
        f"Fix the tests, or correct `setup` and `test` in {_CONFIG}. Tests run with no network, "
        "except to the hosts in `network.allow`.",
    ),
    "bad_config": Wording(
        "The repository's Reprobot configuration has a mistake.",
        "Correct it on the default branch.",
    ),
    "workflow_files": Wording(
        "The change touches `.github/workflows/`, where Reprobot may not write, so nothing was "
        "pushed.",
        "Apply the diff yourself, or say in {place} that the workflows are to be left alone.",
    ),
    "secrets": Wording(
        "The change holds what looks like a secret, so nothing was pushed:",
        "If it is a real one, revoke it.",
    ),
    "protected": Wording(
        f"The change touches what {_CONFIG} protects, so nothing was pushed:",
        "Apply the diff yourself, or say in {place} how to do without that.",
    ),
    "push_refused": Wording(
        "GitHub refused the push.",
        "Check that the repository's rules let Reprobot push to its branches, which are under "
        "`agent/` unless `branch_prefix` is set.",
    ),
    "repository_rules": Wording(
        "The repository's settings would keep Reprobot from publishing a change:",
        "Change the setting, or put the App on the ruleset's bypass list. For a rule about "
        f"names, set `branch_prefix` in {_CONFIG}.",
    ),
    "branch_name": Wording("Reprobot cannot create its branch."),
    "branch_deleted": Wording(
        "A branch that this run needs has been deleted.",
        "Restore it, or start a new run from the issue with `/agent base <branch>`.",
        remedy_on_theirs="Restore it.",
    ),
    "base_rewritten": Wording(
        "The base branch's history was rewritten, and Reprobot does not bring back commits that "
        "were removed from it.",
        f"Close the pull request, if there is one. {_START_AFRESH}",
        remedy_on_theirs=f"Close Reprobot's pull request, if there is one. {_REPEAT_COMMAND}",
    ),
    "github_error": Wording(
        "A request to GitHub failed.",
        "If it happens again, check that the App still has its permissions on this repository.",
    ),
    "usage": Wording(
        "The run cannot go on as things are set up.",
        f"If the cause is not in this repository, show the message to {_OPERATOR}.",
    ),
    "database_error": Wording("Reprobot could not reach its database.", f"Tell {_OPERATOR}."),
    "disk_full": Wording(
        "The disk of the machine that runs Reprobot stayed full.",
        f"Ask {_OPERATOR} to free some space.",
    ),
    "worker_crashed": Wording(
        "This run's worker died three times while running it.",
        f"Ask {_OPERATOR} to look at its log and its memory.",
    ),
    "damaged_journal": Wording(
        "This run's stored record cannot be read.", _START_AFRESH, remedy_on_theirs=_REPEAT_COMMAND
    ),
    "internal_error": Wording(
        "Reprobot hit a bug of its own.", f"Tell {_OPERATOR}: its log has the details."
    ),
}

GATES = {
    "judge_changed": "The change alters how tests are selected or reported.",
    "not_red": "No test fails without the fix and passes with it.",
    "broken_test": "A test file cannot be parsed.",
    "not_green": "A test that should pass with the fix does not.",
    "regression": "A test that passed before no longer does.",
    "not_covered": "The change is to code whose own tests were not run.",
    "not_exercised": "The tests do not run the changed code.",
    "claim_not_met": "The change is not what it claims to be.",
    "claim_not_accepted": "The model's claim holds, but no maintainer has accepted it.",
    "no_result": "A test run left no report to read.",
}

WITHOUT_A_REASON: dict[OutcomeKind, str] = {
    "not_reproduced": "No test was found that fails because of this problem.",
    "waiting": "The run needs an answer before it can go on.",
    "stopped": "The run was stopped before it had finished.",
    "failed": "The run could not be finished.",
}

UNFINISHED = "The work so far passed every gate of the proof, but it may be unfinished."

REVIEW_IS_STALE = "it saw an earlier commit, and its counter-examples were not run again"

WHAT_WOULD_HELP = (
    "It would help to add these to {place}: the exact input or steps, what you expected and what "
    "happened instead, the whole error message, and the version and platform."
)

_RELEASE = (
    "Once you have read the change, say `/agent ci` or approve the pull request. Do so before you "
    "merge: a squash or a rebase would carry the skip marker to the base branch, and skip CI and "
    "deployments there."
)
CI_HELD = (
    "**CI is held** by a skip marker in the last commit's title, because it would run this code "
    f"with the repository's secrets before anyone has read it. {_RELEASE}"
)
CI_PARTLY_HELD = (
    "**Only some CI is held** by the skip marker in the last commit's title. It does not stop "
    f"{{names}}. {_RELEASE}"
)
CI_CANNOT_BE_HELD = (
    "Approving lets CI run this code with the repository's secrets, since no skip marker stops "
    "{names}."
)
MERGED_WHILE_HELD = (
    "This pull request was merged while CI was held. After a squash or a rebase, the base branch's "
    "newest commit may have the skip marker, and then no CI or deployment ran for it. If so, start "
    "them by hand, or push another commit."
)

CHANGED_EXPECTATIONS = (
    "**Changed expectations.** These tests were rewritten, and their old versions fail with "
    "this change. Check that the new behaviour is what you want:"
)
TESTS_EDITED = (
    "**The tests were edited** after they first reproduced the problem. "
    "These results are for the edited tests."
)
BY_SCRIPT = (
    "**A weaker proof:** this repository has no test suite, so a script's exit code stands for the "
    "test, and nothing shows that the rest still works."
)

RECIPE_OFFERED = (
    "Reprobot could not detect how to run this repository's tests, so a model worked it out. "
    f"To make that official, check this and commit it as {_CONFIG}:"
)
