"""The conversation about the task: its opening, its tools, and what is said between turns."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial

import structlog

from bot.agent.attachments import AttachmentWriter, attachments_of, path_of
from bot.agent.conversation import Conversation
from bot.agent.loop import HANDED_OVER, Loop
from bot.agent.models.base import Model, ModelError
from bot.agent.programs import build_commands, offer_programs
from bot.agent.tool_context import ToolContext
from bot.agent.tools.files import Files
from bot.agent.tools.lookup import Lookup
from bot.agent.tools.screenshot import Browser
from bot.agent.tools.shell import Shell
from bot.agent.tools.steps import Steps
from bot.agent.tools.submit import Submission
from bot.agent.tools.submit_reproduction import ReproductionSubmission
from bot.agent.tools.toolbox import Toolbox
from bot.codemap import Index, history, rank
from bot.codemap.embeddings import Embedder
from bot.codemap.lookup import layout, overview
from bot.domain import Attachment, Ending, Reason, Task
from bot.domain.blocks import text_block, text_in
from bot.domain.events import AssistantTurn, HandedOver, PagesFetched, UserTurn
from bot.domain.terms import default_claim
from bot.git import Mirror
from bot.redaction import Redactor
from bot.run.progress import Progress
from bot.run.start import Start
from bot.text import clip, printable
from prompts import render, say

Listen = Callable[[], Awaitable[None]]
"""A callback, run before each turn, that adds maintainers' new messages to the journal."""

NEARLY_FULL = 0.8
_REQUEST_KEY = "hand-over"
_MIN_REPLIES = 3
"""Replies needed before a hand-over, so that an overlong opening cannot cause a loop of them."""

log = structlog.get_logger()


def task_tools(
    shell: Shell | type[Shell] = Shell,
    lookup: Lookup | type[Lookup] = Lookup,
    files: Files | type[Files] = Files,
    steps: Steps | type[Steps] = Steps,
    submission: Submission | ReproductionSubmission | type[Submission] = Submission,
    browser: Browser | type[Browser] | None = Browser,
) -> Toolbox:
    """Return a run's tools. With no arguments, they give their definitions but cannot be called."""
    return Toolbox(
        shell.bash,
        lookup.search,
        lookup.symbols,
        files.read,
        files.edit,
        files.write,
        *([browser.screenshot] if browser else []),
        steps.plan,
        steps.reproduce,
        submission.submit,
        steps.ask,
        steps.give_up,
    )


async def converse(
    context: ToolContext,
    start: Start,
    model: Model,
    embedder: Embedder | None,
    listen: Listen,
    reviewer: Model | None,
) -> Ending:
    """Run the agent loop on the task, across hand-overs, and return how it ended."""
    journal, checkout, limits = context.journal, context.working_copy.checkout, context.limits
    submodules = context.working_copy.submodules
    await offer_programs(checkout, context.inspector.toolkit)
    shell = Shell(checkout, context.approve, limits, submodules)
    lookup = Lookup(context.mirror, context.working_copy.tree, checkout.root)
    only_reproduces = context.task.goal == "reproduce"
    submission = (
        ReproductionSubmission(context) if only_reproduces else Submission(context, reviewer)
    )
    browser = await Browser.find(checkout, context.has_only_changed_tests)
    files = Files(checkout, submodules)
    tools = task_tools(shell, lookup, files, Steps(context), submission, browser)
    conversation = Conversation(checkout.run_context, model)
    attachments, home = AttachmentWriter(checkout.sandbox), checkout.sandbox.home

    async def catch_up() -> None:
        await listen()
        await attachments.write(_attachments(context))
        await _forward_messages(conversation, shell, home)
        await _forward_pages(conversation, home)
        await context.guidance.forward_nested(conversation, checkout.root)
        await _ask_if_full(conversation, limits.context)

    async def has_handed_over() -> bool:
        if note := _note_in(conversation.turns, context.redact):
            await journal.append(note)
        return note is not None

    loop = Loop(
        conversation,
        tools,
        limits,
        before_reply=catch_up,
        after_changes=context.working_copy.save,
        is_over=has_handed_over,
    )
    worked_in = [stage for stage in journal.view.stages if stage in ("reproduce", "fix")]
    await context.begin(worked_in[-1] if worked_in else "plan")
    try:
        ending = Ending(reason=HANDED_OVER)
        while ending.reason == HANDED_OVER:
            if not journal.view.can_resume_conversation:
                await conversation.begin(
                    system=render("reproduce_system" if only_reproduces else "system"),
                    tools=tools.definitions("reproduce" if only_reproduces else ""),
                    opening=await _opening(context, start, embedder),
                    posts=context.task.posts,
                )
            ending = await loop.run()
    except ModelError as error:
        if not journal.view.fallback:
            raise
        ending = Ending(reason=Reason(code=error.code, detail=str(error)))
    # Keep an acceptable change if the attempt to improve it was interrupted.
    if not (ending.reason and (kept := journal.view.fallback)):
        return ending
    if ending.reason.code == "gave_up":
        return kept.model_copy(update={"reason": ending.reason})
    return kept if ending.reason.traits.interrupts else ending


async def _opening(context: ToolContext, start: Start, embedder: Embedder | None) -> str:
    """Render the first message of a conversation about the task."""
    recipe = context.workspace.recipe
    return render(
        "task",
        task=context.task,
        base=context.workspace.base,
        claim=default_claim(context.task, context.journal.view),
        start=start,
        path_of=partial(path_of, home=context.working_copy.checkout.sandbox.home),
        root=context.working_copy.checkout.root,
        layout=layout(await context.mirror.files(context.start)),
        code_map=await code_map(context.mirror, context.start, context.task, embedder),
        conventions=context.conventions,
        guidance=context.guidance.general,
        progress=await Progress.of(context),
        test_command=context.pr_prover.command,
        already_failing=context.pr_prover.already_failing,
        build=build_commands(recipe.build),
        checks=context.inspector.toolkit.commands,
        protected=context.inspector.protected,
        hosts=recipe.allow,
        limits=context.limits,
        spent=context.journal.spend,
    )


async def code_map(
    mirror: Mirror, commit: str, task: Task, embedder: Embedder | None = None
) -> str:
    """Return an overview of the likeliest files, or "" on an error: the run can do without it."""
    text = "\n\n".join(post.text for post in task.posts)
    try:
        index = await Index.of(mirror, commit)
        commits = await history.recent(mirror, commit)
        ranking = await rank(index, task.title, text, commits, embedder)
        return await overview(index, ranking, task.title, text)
    except Exception:
        log.exception("the code map could not be drawn")
        return ""


def _attachments(context: ToolContext) -> Iterator[Attachment]:
    """Yield every file that the host has fetched for the run."""
    view = context.journal.view
    yield from attachments_of([*context.task.posts, *view.later_posts])
    for fetched in view.all(PagesFetched):
        yield from fetched.pages


async def _forward_pages(conversation: Conversation, home: str) -> None:
    """Tell the model of the pages that this conversation has not heard of."""
    for index, fetched in enumerate(conversation.journal.view.all(PagesFetched)):
        text = render("pages", fetched=fetched, path_of=partial(path_of, home=home))
        await conversation.tell_once(f"pages {index}", text)


async def _forward_messages(conversation: Conversation, shell: Shell, home: str) -> None:
    """Tell the model of a new sandbox, and of the maintainers' messages that it has not seen."""
    view = conversation.journal.view
    if restart := view.sandbox_replaced_at:
        await conversation.tell_once(f"sandbox {restart}", say("new_sandbox"))
    forwarded = view.forwarded
    for message in view.messages:
        if message.key in forwarded:
            continue
        pause, output = view.pause_before(message), None
        if message.approval and message.approval.code == "approve_command":
            output = (await shell.bash(message.approval.detail)).text
        paths = partial(path_of, home=home)
        text = render("news", message=message, pause=pause, output=output, path_of=paths)
        content = [
            text_block(printable(conversation.redact(text))),
            *conversation.images(message.posts),
        ]
        await conversation.add_user_turn(content, relays=[message.key])


async def _ask_if_full(conversation: Conversation, tokens: int) -> None:
    """Ask for a note to hand over to a fresh conversation, since history may not be edited."""
    if conversation.prompt_tokens() < tokens * NEARLY_FULL:
        return
    if sum(isinstance(turn, AssistantTurn) for turn in conversation.turns) >= _MIN_REPLIES:
        await conversation.tell_once(_REQUEST_KEY, say("hand_over"))


def _note_in(turns: Sequence[UserTurn | AssistantTurn], redact: Redactor) -> HandedOver | None:
    """Return the hand-over note, or None until the model has replied to the request for one."""
    asked = (i for i, t in enumerate(turns) if type(t) is UserTurn and _REQUEST_KEY in t.relays)
    since = turns[next(asked, len(turns)) + 1 :]
    replies = [turn for turn in since if isinstance(turn, AssistantTurn) and turn.content]
    if not replies:
        return None
    note = "\n".join(block.get("text", "") for block in replies[-1].content).strip()
    blocks = (block for turn in since if isinstance(turn, UserTurn) for block in turn.content)
    results = [clip(text_in(block), 2_000) for block in blocks if block["type"] == "tool_result"]
    text = say("note", note=note, results=results[-3:]).strip()
    return HandedOver(note=redact(text), is_written=not results)
