"""Short replies to `/agent` commands."""

from collections.abc import Iterable, Mapping

from bot.domain import Note
from bot.report.cleaning import Redact, cleaned
from bot.report.github.sections import explained
from bot.report.markdown import blocks, bullets, code, link, phrase, within

QUEUED = (
    "### ⏳ Queued\n\nOther runs are ahead of this one. It starts by itself when there is room."
)
NO_RUN = "Reprobot has not worked on this issue. `/agent` starts a run."
NO_RUN_ON_THEIRS = "Reprobot has not worked on this pull request. `/agent prove` proves it."
NO_PULL_REQUEST = "There is no pull request of Reprobot's to do that to."
NOTHING_TO_STOP = "No run is in progress or waiting here, so there is nothing to stop."
NOTHING_TO_APPROVE = "Nothing is waiting for approval. `/agent status` says where things stand."
ALREADY_RUNNING = "A run is still in progress here. `/agent stop` stops it."
ISSUE_IS_CLOSED = "This issue is closed. Reopen it, then ask again."
PULL_REQUEST_IS_CLOSED = (
    "Reprobot did nothing: its pull request is closed. Reopen it, or say `/agent` on the issue to "
    "start a new run."
)
APPROVAL_COMES_FIRST = (
    "The run is waiting for approval, so there is nothing to retry. Say `/agent approve`, or "
    "`/agent` and what should be done instead."
)
STOPPED_BEFORE_READING = "The run stopped before it read that. `/agent retry` goes on with it."
AFTER_THE_APPROVAL = "The run is waiting for approval. Reprobot will do that afterwards."
AFTER_THE_ANSWER = (
    "The run is waiting for an answer to its question. Reprobot will do that afterwards."
)
PROOF_STOPPED = "Reprobot has stopped proving the latest push. `/agent retry` starts again."
BASE_IS_FOR_ISSUES = (
    "`/agent base` starts a run from an issue. To move this pull request, change its base on "
    "GitHub, then say `/agent update`."
)
ON_THEIR_PULL_REQUEST = (
    "Reprobot did nothing: that starts a run only on an issue. On this pull request, say "
    "`/agent prove`, `/agent test` or `/agent <instruction>`."
)
REPRODUCE_IS_FOR_ISSUES = (
    "`/agent reproduce` is for an issue. On a pull request, `/agent prove` shows whether its tests "
    "fail without the change."
)
TEST_IS_FOR_THEIRS = (
    "`/agent test` writes the missing test for someone else's pull request. Here, say what to test "
    "with `/agent <instruction>`, or say `/agent reproduce` on an issue."
)
BACKPORT_NEEDS_A_MERGE = "`/agent backport` works only on a pull request that has been merged."
THEIRS_IS_CLOSED = "This pull request is closed. Reopen it, then ask again."
THEIRS_IS_MERGED = (
    "Reprobot did nothing: this pull request is merged. `/agent backport <branch>`, with only the "
    "name of an existing branch, takes it to that branch."
)
LABEL_IS_FOR_ISSUES = (
    "The label starts a run only on an issue. Here, a review or `/agent <instruction>` asks for a "
    "revision."
)
REQUEST_IS_GONE = (
    "Reprobot did nothing: that comment's thread is resolved, or the comment has been hidden, "
    "edited or deleted. Ask again in a new comment."
)
LOCKED_BUT_WORKING = "This conversation is locked, but Reprobot can comment, so it goes ahead."
WAS_LOCKED = (
    "Reprobot could not comment while this conversation was locked, so it did not start or answer "
    "anything. `/agent status` says where things stand, and `/agent retry` goes on."
)
NOTHING_TO_REPAIR_FROM = (
    "CI fails, but GitHub has no log or message for the failure, so Reprobot has not tried to "
    "repair it. Run the check again, or say what is wrong with `/agent <instruction>`."
)
NOT_OUR_COMMIT = (
    "CI fails, but a person has pushed since Reprobot last did, so it has not tried a repair. "
    "`/agent fix CI` asks for one, with the logs."
)
NOTHING_TO_ACCEPT = (
    "There is nothing to accept: the last proof has no regression, and no claim that holds and "
    "waits for a maintainer. `/agent claim <name>` proves the change under another claim."
)
TITLE_CHANGED = "The pull request's title was changed."
NO_PROOF_YET = "⏳ No proof of the latest commit"
CI_IS_NOT_HELD = "CI is not being held on this pull request."
CI_RELEASED = "CI is released, until the model reads more from someone without write access."
CI_RELEASED_BUT_MARKED = (
    f"{CI_RELEASED} An earlier commit still has its skip marker, since Reprobot may not rewrite "
    "it. If you squash, take the marker out of the message."
)


def help_for(commands: Iterable[tuple[str, str]]) -> str:
    """Render the help from each command's usage and description."""
    rows = (f"| `{usage}` | {description} |" for usage, description in commands)
    return blocks(
        "People with write access can say these, each at the start of a line:",
        "\n".join(["| Command | What it does |", "| --- | --- |", *rows]),
        "A review comment on one of Reprobot's pull requests needs no command.",
    )


def ci_not_released(cause: str) -> str:
    return explained("CI is still held. Say `/agent ci` to try again.", cause, 2_000)


def accepted_too_early(head: str) -> str:
    return (
        f"Nothing was accepted: the branch is now at {code(head[:7])}, and its proof was not there "
        "when you wrote that. Once you have read it in the description, say `/agent accept` again."
    )


def no_proof_to_accept(head: str) -> str:
    return (
        f"Nothing was accepted: the pull request is at {code(head[:7])}, and its proof was not "
        "there when you wrote that. `/agent prove` makes one. Read it, then say `/agent accept`."
    )


def check_is_outdated(commit: str) -> str:
    return (
        f"Reprobot did nothing: that check is of {code(commit[:7])}, and the branch has moved on. "
        "Use the latest commit's check, or say `/agent retry` or `/agent ci`."
    )


def head_has_moved(head: str) -> str:
    return (
        f"Reprobot did nothing: there has been a push since, and the pull request is now at "
        f"{code(head[:7])}. Once you have looked at that commit, ask again."
    )


def already_merged_into(branch: str) -> str:
    return f"This pull request was merged into {within(250, code, branch)}, so that has it already."


def already_backporting(branch: str, pull: int | None) -> str:
    state = f"is #{pull}" if pull else "has begun. `/agent status` says where it stands"
    return f"The backport to {within(250, code, branch)} {state}."


def answered_on(pull: int, verdict: str = "") -> str:
    """Render the reply to a request on the issue that starts work on its pull request."""
    return f"Reprobot answers that on #{pull}." + (f" It is now: **{verdict}**" if verdict else "")


def pull_request_has_moved(url: str) -> str:
    moved = f"{link('The pull request', url)} has changed since it was last proved."
    return blocks(f"### {NO_PROOF_YET}", moved)


def edited_since_label(label: str) -> str:
    return (
        "Reprobot did not start: GitHub never told it of the label, and since then someone "
        "without write access has edited the title or the text. Once a maintainer has read it "
        f"again, they can say `/agent`, or remove the {within(250, code, label)} label and add it "
        "again."
    )


def no_such_branch(name: str) -> str:
    return f"This repository has no branch named {within(250, code, name)}, so no run has started."


def no_more_repairs(times: int) -> str:
    return (
        f"CI still fails, and Reprobot has tried {times} times to repair it, so it will not try "
        "again unasked. A review comment or `/agent <instruction>` starts another round."
    )


def remembered(number: int) -> str:
    return f"Kept as note {number} for later runs. `/agent forget {number}` drops it."


def forgotten(number: str, existed: bool) -> str:
    if existed:
        return f"Note {number} is forgotten."
    return f"There is no note {number}. `/agent notes` lists them."


def notes(kept: Mapping[int, Note], redact: Redact, lead: str = "This repository's notes:") -> str:
    if not kept:
        return "This repository has no notes. `/agent remember <rule>` adds one."
    lines = [
        f"**{number}.** {phrase(note.text, 400)} ({link('source', note.url)})"
        for number, note in ((number, cleaned(note, redact)) for number, note in kept.items())
    ]
    return blocks(lead, bullets(lines, str, most=100), "`/agent forget <number>` drops one.")


def could_not_act(cause: str) -> str:
    return explained("Reprobot could not act on that. Fix the cause, then ask again.", cause, 2_000)
