"""The second review: a fresh conversation that sees the issue and the change, and can only read."""

import posixpath
import re
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from bot.agent.conversation import Conversation
from bot.agent.loop import Loop
from bot.agent.models.base import Model, ModelError
from bot.agent.tool_context import ToolContext
from bot.agent.tools.files import Path, Position, show
from bot.agent.tools.lookup import Lookup
from bot.agent.tools.toolbox import Answer, Refused, Toolbox
from bot.domain import REVIEW, Check, Ending, Proof, Reason
from bot.domain.events import Reviewed
from bot.git import Mirror
from bot.text import clip, decode, printable
from prompts import render, say

TURNS = 12
LONGEST_DIFF = 120_000
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")
MOST_MATCHES = 100


class Objection(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str
    line: Annotated[int, Field(ge=1)]
    message: Annotated[str, StringConstraints(strip_whitespace=True, min_length=10, max_length=800)]


async def review(context: ToolContext, model: Model, tree: str, proof: Proof) -> Check:
    """Return a model's review of a tree, reusing a finished one or resuming an interrupted one.

    The model never sees the author's turns or summary, to avoid bias.
    """
    subject = f"{context.workspace.base} {tree}"
    view = context.journal.view
    if not view.review_of(subject):
        try:
            reason = (await _converse(context, model, subject, tree, proof)).reason
        except ModelError as error:
            reason = Reason(code=error.code, detail=str(error))
        if reason:
            return Check(name=REVIEW, not_run=context.redact(_not_run_reason(reason)))
    return view.review_of(subject) or Check(name=REVIEW, not_run="it gave no report")


async def _converse(
    context: ToolContext, model: Model, subject: str, tree: str, proof: Proof
) -> Ending:
    async def report(findings: Annotated[list[Objection], Field(max_length=8)]) -> Answer:
        found = [await _validate_objection(context, tree, each) for each in findings]
        await context.journal.append(Reviewed(subject=subject, check=Check.of(REVIEW, found)))
        return Answer(say("recorded"), ending=Ending())

    browser = Browser(context.mirror, tree)
    lookup = Lookup(context.mirror, partial(context.mirror.tree, tree))
    tools = Toolbox(browser.read, browser.grep, lookup.search, lookup.symbols, report)
    conversation = Conversation(context.workspace.run_context, model, "review")
    begun = conversation.opening
    if not (begun and begun.subject == subject and conversation.turns):
        await conversation.begin(
            system=render("review_system"),
            tools=tools.definitions(),
            opening=printable(await _opening(context, tree, proof)),
            posts=context.task.posts,
            subject=subject,
        )
    turns = context.journal.view.since_last_end.spend.turns + TURNS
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
        turns=TURNS,
    )


async def _validate_objection(
    context: ToolContext, tree: str, objection: Objection
) -> tuple[str, int, str]:
    path = posixpath.normpath(objection.path)
    data = await context.mirror.read(tree, path)
    if data is None or objection.line > data.count(b"\n") + 1:
        raise Refused("no_such_line", path=objection.path, line=objection.line)
    return path, objection.line, context.redact(printable(objection.message))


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


class Browser:
    """Tools that read a tree in the mirror. With no sandbox behind them, they cannot write."""

    def __init__(self, mirror: Mirror, tree: str) -> None:
        self._mirror = mirror
        self._tree = tree

    async def read(
        self, path: Path, start: Position = 1, end: int = 0, column: Position = 1
    ) -> Answer:
        data = await self._mirror.read(self._tree, posixpath.normpath(path))
        if data is None:
            raise Refused("file_error", path=path, cause="No such file in the repository")
        return show(path, data, start, end, column)

    async def grep(self, text: Annotated[str, Field(min_length=2, pattern=r"^[^\n]+$")]) -> Answer:
        search = ("grep", "-I", "--line-number", "--fixed-strings", "-e", text, self._tree)
        rows = decode((await self._mirror.git.attempt(*search)).output).splitlines()
        shown = [row.removeprefix(f"{self._tree}:")[:240] for row in rows[:MOST_MATCHES]]
        return Answer(say("matches", shown=shown, total=len(rows)))
