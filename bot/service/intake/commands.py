"""The slash commands: one table that parses them, handles them and makes the help.

A command that needs no run is answered at once. The others go to the issue's inbox.
"""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

from bot import report
from bot.domain import Claim, Note, Verdict
from bot.github.api.pulls import Pulls
from bot.github.commands import CommandLine
from bot.github.webhooks import CommentEvent
from bot.report.github import answers
from bot.report.github.proof import other_proof
from bot.service.decide import has_active_run, is_replaced, latest_run, refusal, starts_new_run
from bot.service.intake import admit, other_proofs, other_pulls
from bot.service.intake.config import read_label
from bot.service.intake.request import CommandRequest
from bot.service.jobs import job_of
from bot.service.publish import outbox
from bot.service.stored_runs import log_url, task_of
from bot.store import ItemKind, JobKind, Run

Handler = Callable[[CommandRequest, list[Run]], Awaitable[str | None]]
"""Acts on a request, given the runs of the place where it was posted. Returns any reply."""

_CLAIMS: dict[str, Claim] = {name: name for name in get_args(Claim)}


async def handle_command(request: CommandRequest, pressed: "SlashCommand | None" = None) -> None:
    """Act on a writer's command, or pass their plain comment to the run, and post any reply.

    `pressed` is the command of a button, whose request has no line.
    """
    delivery, pull = request.delivery, request.pull
    runs = [
        run for run in await delivery.runs(request.issue) if not pull or run.pull == pull.number
    ]
    if request.other_pull and any(request.key in run.causes for run in runs):
        return  # delivered again
    if pressed:
        reply = await pressed.handler_for(request)(request, runs)
    elif not request.line:
        reply = await request.to_inbox(ItemKind.COMMENT, runs)
    else:
        command, argument = parse(request.line)
        if command is BACKPORT and argument and not await delivery.repo.branch_head(argument):
            if request.other_pull:  # elsewhere it has always been an instruction
                text = answers.no_such_branch(argument)
                await outbox.answer(delivery, request.issue, request.key, text)
                return
            command, argument = INSTRUCTION, ""
        claim = _CLAIMS.get(argument) if command in (CLAIM, PROVE) else None
        request = replace(request, argument=argument, claim=claim)
        is_incomplete = command.verb and command.parameter.startswith("<") and not argument
        reply = await (_help if is_incomplete else command.handler_for(request))(request, runs)
    if reply:
        await outbox.answer(delivery, pull.number if pull else request.issue, request.key, reply)


def parse(line: CommandLine) -> tuple["SlashCommand", str]:
    """Return a line's command and argument. A line that fits no command is an instruction."""
    word, _, rest = " ".join(line.text.split()).partition(" ")
    verb = word.lower().rstrip(".,:!")
    for command in COMMANDS:
        if verb and verb == command.verb:
            argument = command.read_argument(rest, line.more)
            if argument is not None:
                return command, argument
    return START if line.is_bare else INSTRUCTION, ""


def is_instruction(line: CommandLine) -> bool:
    """Check whether a line in a review asks the model for work, as a bare `/agent` does there."""
    return parse(line)[0] in (START, INSTRUCTION)


def _no_argument(rest: str, more: str) -> str | None:
    return "" if rest.lower().rstrip(".!") in ("", "please", "now") else None


def _branch_name(rest: str, more: str) -> str | None:
    return None if " " in rest else rest.strip("`")


def _target_branch(rest: str, more: str) -> str | None:
    """Read a branch from words such as "to 1.x, please". A branch's name cannot end in a dot."""
    found = re.fullmatch(r"(?i)(?:to )?(\S*?),?(?: please)?[.!]?", rest)
    return found[1].strip("`") if found else None


def _number(rest: str, more: str) -> str | None:
    return rest.strip("#.") if re.fullmatch(r"#?\d{0,9}\.?", rest) else None


def _claim_name(rest: str, more: str) -> str | None:
    name = rest.lower().strip("`'\"*.!")
    return name if name in ("", *_CLAIMS) else None


def _paragraph(rest: str, more: str) -> str:
    return " ".join(f"{rest} {more}".split())


async def _start(request: CommandRequest, runs: list[Run]) -> str | None:
    if await _starts_new_run(request, runs, afresh=True):
        return await _new_run(JobKind.FIX, request, None)
    return await _status(request, runs)


async def _start_on_base(request: CommandRequest, runs: list[Run]) -> str | None:
    return await _new_run(JobKind.FIX, request, request.argument)


async def _go_on(kind: ItemKind | JobKind, request: CommandRequest, runs: list[Run]) -> str | None:
    """Pass the command to the work so far or, if there is none to go on with, start a run."""
    is_triaged = bool(runs) and all(run.is_unasked for run in runs)
    is_reproduced = is_triaged or (bool(runs) and runs[-1].outcome == "reproduced")
    if await _starts_new_run(request, runs, afresh=is_reproduced and kind is not ItemKind.RETRY):
        return await _new_run(JobKind.FIX, request, runs[-1].into if runs else None)
    return await request.to_inbox(kind, runs)


async def _starts_new_run(request: CommandRequest, runs: list[Run], *, afresh: bool) -> bool:
    if request.pull:
        return False
    if afresh:  # triage gives way to a writer
        runs = [run for run in runs if not run.is_unasked]
    last = latest_run(runs)
    pull = last.pull if last and not has_active_run(runs) else None
    now = await Pulls(request.delivery.repo).get(pull) if pull else None
    return starts_new_run(runs, afresh=afresh, is_pull_closed=bool(now and now.state == "closed"))


async def _new_run(kind: JobKind, request: CommandRequest, into: str | None) -> str | None:
    """Start a job on the issue, in place of any that is in progress there."""
    delivery = request.delivery
    event, repo = delivery.event, delivery.repo
    if request.pull or not isinstance(event, CommentEvent):
        return answers.BASE_IS_FOR_ISSUES
    if event.issue.state == "closed":
        return answers.ISSUE_IS_CLOSED
    if into and not await repo.branch_head(into):
        return answers.no_such_branch(into)
    for run in await delivery.runs(request.issue):
        if job_of(run).is_on_issue and run.causes != (request.key,):
            asked = "chose another base" if into else "asked for other work"
            await delivery.stop(run, f"{event.sender.login} {asked}.")
    label, when = admit.label_for(kind, await read_label(repo)), event.comment.created_at
    await admit.start(delivery, kind, event.issue, request.key, when, label, into, request.claim)
    return None


async def _to_inbox(
    kind: ItemKind | JobKind, request: CommandRequest, runs: list[Run]
) -> str | None:
    return await request.to_inbox(kind, runs)


async def _reproduce(request: CommandRequest, runs: list[Run]) -> str | None:
    if request.pull or request.other_pull:
        return answers.REPRODUCE_IS_FOR_ISSUES
    if has_active_run([run for run in runs if request.key not in run.causes]):
        return answers.ALREADY_RUNNING
    return await _new_run(JobKind.REPRODUCE, request, None)


async def _prove(request: CommandRequest, runs: list[Run]) -> str | None:
    """Prove our pull request again. A claim is named as by `/agent claim`, but starts no fix."""
    if reply := refusal(JobKind.PROVE, request.at, runs):
        return reply
    return await request.to_inbox(JobKind.CLAIM if request.claim else JobKind.PROVE, runs)


async def _reply(text: str, request: CommandRequest, runs: list[Run]) -> str:
    return text


async def _stop(request: CommandRequest, runs: list[Run]) -> str | None:
    why = f"{request.posts[-1].author} asked it to stop."
    runs = [run for run in runs if not is_replaced(run, runs)]
    stopped = [run for run in runs if await request.delivery.stop(run, why)]
    if not stopped:
        return answers.NOTHING_TO_STOP
    # A quiet run has no status comment to show the stop.
    return answers.PROOF_STOPPED if all(job_of(run).is_quiet for run in stopped) else None


async def _status(request: CommandRequest, runs: list[Run]) -> str:
    runs = [run for run in runs if not is_replaced(run, runs)]
    unfinished = sorted((run for run in runs if not run.finished), key=lambda run: run.is_unasked)
    # A quiet run counts once it has a verdict, which replaces the earlier one.
    ended = (r for r in runs[::-1] if not job_of(r).is_quiet or r.outcome in get_args(Verdict))
    run = unfinished[0] if unfinished else next(ended, None)
    if not run:
        return answers.NO_RUN_ON_THEIRS if request.other_pull else answers.NO_RUN
    context = request.delivery.context
    journal = await context.journal_of(run.id)
    text = report.status(
        task_of(journal),
        journal.events,
        finished=run.finished,
        redact=context.redact,
        log_url=log_url(context.settings, run),
    )
    is_proof = run.job_kind is JobKind.PROVE_OTHER
    return other_proof.about(run.other_pull.head, text) if run.other_pull and is_proof else text


async def _remember(request: CommandRequest, runs: list[Run]) -> str:
    context, repo, said = request.delivery.context, request.delivery.repo, request.posts[-1]
    note = Note(text=request.argument, author=said.author, url=said.url)
    return answers.remembered(await context.store.notes.keep(repo.id, note, context.redact))


async def _notes(request: CommandRequest, runs: list[Run]) -> str:
    context, repo = request.delivery.context, request.delivery.repo
    return answers.notes(await context.store.notes.numbered(repo.id), context.redact)


async def _forget(request: CommandRequest, runs: list[Run]) -> str:
    context, repo, number = request.delivery.context, request.delivery.repo, request.argument
    return answers.forgotten(number, await context.store.notes.forget(repo.id, int(number)))


async def _help(request: CommandRequest, runs: list[Run]) -> str:
    return answers.help_for((command.usage, command.description) for command in COMMANDS)


@dataclass(frozen=True)
class SlashCommand:
    verb: str
    description: str
    handle: Handler
    parameter: str = ""
    read_argument: Callable[[str, str], str | None] = _no_argument
    """Reads the rest of the line and of the paragraph. Returns None if they are no argument.

    The line is then an instruction, as are "base the check on …" and "forget the cache".
    """
    on_other_pull: Handler | None = None
    """The handler on someone else's pull request, if that differs."""

    def handler_for(self, request: CommandRequest) -> Handler:
        return self.on_other_pull if request.other_pull and self.on_other_pull else self.handle

    @property
    def usage(self) -> str:
        return " ".join(filter(None, ["/agent", self.verb, self.parameter]))


_ONLY_ON_ISSUES = partial(_reply, answers.ON_THEIR_PULL_REQUEST)
START = SlashCommand(
    "", "On an issue, start a run, as the label does", _start, on_other_pull=_ONLY_ON_ISSUES
)
INSTRUCTION = SlashCommand(
    "",
    "Tell the model something; on a pull request, ask for a change",
    partial(_go_on, ItemKind.INSTRUCTION),
    "<instruction>",
    on_other_pull=other_pulls.instruct,
)
CLAIM = SlashCommand(
    "claim",
    "Say what the change has to show: `fix`, `check`, `refactor` or `upgrade`",
    partial(_go_on, JobKind.CLAIM),
    "<name>",
    _claim_name,
    on_other_pull=other_proofs.name_claim,
)
RETRY = SlashCommand(
    "retry",
    "Go on from the work so far, with a fresh budget",
    partial(_go_on, ItemKind.RETRY),
    on_other_pull=other_proofs.retry,
)
RELEASE_CI = SlashCommand(
    "ci", "Release CI, if it is held", partial(_to_inbox, ItemKind.RELEASE_CI)
)
PROVE = SlashCommand(
    "prove",
    "Prove a pull request, anyone's, with no model",
    _prove,
    "[claim]",
    _claim_name,
    on_other_pull=other_proofs.prove,
)
BACKPORT = SlashCommand(
    "backport",
    "Take a merged pull request to another branch",
    partial(_reply, answers.BACKPORT_NEEDS_A_MERGE),
    "<branch>",
    _target_branch,
    on_other_pull=other_pulls.backport,
)
COMMANDS = (
    START,
    SlashCommand(
        "base",
        "The same, for another base branch",
        _start_on_base,
        "<branch>",
        _branch_name,
        on_other_pull=_ONLY_ON_ISSUES,
    ),
    SlashCommand("reproduce", "On an issue, only reproduce it", _reproduce),
    INSTRUCTION,
    PROVE,
    SlashCommand(
        "test",
        "Write the missing test for someone else's pull request",
        partial(_reply, answers.TEST_IS_FOR_THEIRS),
        on_other_pull=other_pulls.write_test,
    ),
    BACKPORT,
    SlashCommand("stop", "Stop the run. Its work is kept", _stop),
    RETRY,
    SlashCommand(
        "approve",
        "Approve what the run is waiting for",
        partial(_to_inbox, ItemKind.APPROVE),
        on_other_pull=other_proofs.approve,
    ),
    CLAIM,
    SlashCommand(
        "accept",
        "Accept the model's claim, and the tests that the latest commit breaks",
        partial(_to_inbox, JobKind.ACCEPT),
        on_other_pull=other_proofs.accept,
    ),
    SlashCommand("status", "Say where things stand", _status),
    SlashCommand(
        "update", "Merge the base branch in, and prove again", partial(_to_inbox, JobKind.UPDATE)
    ),
    RELEASE_CI,
    SlashCommand("remember", "Keep a note for later runs", _remember, "<rule>", _paragraph),
    SlashCommand("notes", "List the notes", _notes),
    SlashCommand("forget", "Drop one", _forget, "<number>", _number),
    SlashCommand("help", "Show this", _help),
)
