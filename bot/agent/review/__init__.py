"""The second review: a fresh conversation that sees the issue and the change, and may test it."""

import re
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from bot.agent.attachments import path_of
from bot.agent.conversation import Conversation
from bot.agent.loop import Loop
from bot.agent.models.base import Model, ModelError
from bot.agent.review.counter_examples import CounterExamples, merged
from bot.agent.review.report import Reporting
from bot.agent.review.tools import HOME, Viewer
from bot.agent.tool_context import ToolContext
from bot.agent.tools.lookup import Lookup
from bot.agent.tools.toolbox import Toolbox
from bot.domain import REVIEW, Check, Ending, Proof, Reason
from bot.domain.blocks import calls_in
from bot.domain.events import Reviewed
from bot.git import Mirror
from bot.text import clip, decode, printable
from bot.workspace import Workspace
from prompts import render

TURNS = 20
LONGEST_DIFF = 120_000
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")


async def review(context: ToolContext, model: Model, tree: str, proof: Proof) -> Check:
    """Return a model's review of a tree, reusing a finished one or resuming an interrupted one.

    The model never sees the author's turns or summary, to avoid bias. Whatever it says, the check
    also has the counter-examples of earlier trees that fail on this one.
    """
    subject = f"{context.workspace.base} {tree}"
    view = context.journal.view
    tester = CounterExamples(context.workspace, tree)
    own = [each for done in view.all(Reviewed) if done.subject == subject for each in done.examples]
    earlier = await tester.recheck(but=own)
    not_run = "it gave no report"
    if not view.review_of(subject):
        try:
            ending = await _converse(
                context, model, subject, tree, proof.with_checks(earlier), tester
            )
        except ModelError as error:
            ending = Ending(reason=Reason(code=error.code, detail=str(error)))
        if ending.reason:
            not_run = context.redact(_not_run_reason(ending.reason))
    return merged(earlier, view.review_of(subject) or Check(name=REVIEW, not_run=not_run))


async def recheck(workspace: Workspace, tree: str) -> tuple[Check, ...]:
    """Return a check of the earlier counter-examples that fail on an unreviewed tree, if any do."""
    check = await CounterExamples(workspace, tree).recheck()
    unseen = Check(name=REVIEW, not_run="no model has seen this commit")
    return (merged(check, unseen),) if check.findings else ()


def review_tools(
    viewer: Viewer | type[Viewer] = Viewer,
    lookup: Lookup | type[Lookup] = Lookup,
    reporting: Reporting | type[Reporting] = Reporting,
) -> Toolbox:
    """Return the reviewer's tools. With no arguments, they give only their definitions."""
    return Toolbox(
        viewer.read,
        viewer.grep,
        lookup.search,
        lookup.symbols,
        viewer.bash,
        reporting.counter_example,
        reporting.report,
    )


async def _converse(
    context: ToolContext,
    model: Model,
    subject: str,
    tree: str,
    proof: Proof,
    tester: CounterExamples,
) -> Ending:
    conversation = Conversation(context.workspace.run_context, model, "review")
    begun = conversation.opening
    so_far = conversation.turns if begun and begun.subject == subject else []
    had_sandbox = any(call["name"] == "bash" for turn in so_far for call in calls_in(turn.content))
    async with AsyncExitStack() as stack:
        viewer = Viewer(context, tree, stack, had_sandbox=had_sandbox)
        lookup = Lookup(context.mirror, partial(context.mirror.tree, tree))
        reporting = Reporting(context, tree, conversation, tester)
        tools = review_tools(viewer, lookup, reporting)
        if not so_far:
            await conversation.begin(
                system=render("review_system"),
                tools=tools.definitions(),
                opening=printable(await _opening(context, tree, proof)),
                posts=context.task.posts,
                subject=subject,
            )
        turns = context.journal.spend.turns + TURNS
        limits = replace(context.limits, turns=min(context.limits.turns, turns))
        return await Loop(conversation, tools, limits, warns=False).run()


async def _opening(context: ToolContext, tree: str, proof: Proof) -> str:
    changes = await context.mirror.changes(context.workspace.base, tree)
    nested = context.guidance.applying_to(change.path for change in changes)
    return render(
        "review_task",
        task=context.task,
        later=context.journal.view.later_posts,
        guidance={**context.guidance.general, **nested},
        diff=clip(await _diff(context.mirror, context.workspace.base, tree), LONGEST_DIFF),
        proof=proof,
        test_command=context.pr_prover.command,
        turns=TURNS,
        path_of=partial(path_of, home=HOME),
    )


async def _diff(mirror: Mirror, base: str, tree: str) -> str:
    """Return the diff with the new file's line numbers, so that the model need not count."""
    patch = await mirror.git("diff-tree", "-r", "--patch", "--unified=15", base, tree)
    rows, number = [], 0
    for row in decode(patch.output).split("\n"):
        if row.startswith("diff "):
            number = 0
        if hunk := _HUNK.match(row):
            number = int(hunk[1])
        elif number and row.startswith(("+", " ")):
            row, number = f"{number:>5} {row}", number + 1
        elif number:
            row = f"      {row}"
        rows.append(row)
    return "\n".join(rows).rstrip()


def _not_run_reason(reason: Reason) -> str:
    if reason.traits.is_limit:
        return "it reached its limit, or the run's, before it had finished"
    if reason.traits.outcome != "failed":
        return "the model gave no usable report"
    return f"the model failed: {reason.detail}"
