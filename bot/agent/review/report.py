"""The reviewer's tools for objecting: having a test run, and handing in the findings."""

import posixpath
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from bot.agent.conversation import Conversation
from bot.agent.review.counter_examples import CounterExamples, as_check, merged
from bot.agent.tool_context import ToolContext
from bot.agent.tools.files import Path
from bot.agent.tools.toolbox import Answer, Refused
from bot.domain import REVIEW, Check, CounterExample, Ending, Finding
from bot.domain.blocks import calls_in
from bot.domain.events import Reviewed
from bot.text import printable
from prompts import say

LONGEST_TEST = 4_000
"""The most characters in a counter-example, which the author is sent in full."""


class Objection(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str
    line: Annotated[int, Field(ge=1)]
    message: Annotated[str, StringConstraints(strip_whitespace=True, min_length=10, max_length=800)]
    test: str = ""


class Reporting:
    """The `counter_example` and `report` tools, for the review of one tree."""

    def __init__(
        self, context: ToolContext, tree: str, conversation: Conversation, tester: CounterExamples
    ) -> None:
        self._context = context
        self._tree = tree
        self._conversation = conversation
        self._tester = tester

    async def counter_example(
        self, path: Path, content: Annotated[str, Field(max_length=LONGEST_TEST)]
    ) -> Answer:
        file = posixpath.normpath(path)
        seen = await self._tester.confirm(file, self._safe(content))
        return Answer(say("seen_to_fail", path=file, seen=seen))

    async def report(self, findings: Annotated[list[Objection], Field(max_length=8)]) -> Answer:
        checks, examples = [], []
        for each in findings:
            finding = await self._finding(each)
            if not each.test:
                checks.append(Check(name=REVIEW, findings=(finding,)))
                continue
            file = posixpath.normpath(each.test)
            code = self._latest_code(file)
            seen = await self._tester.confirm(file, code)  # cached, unless the run has restarted
            tests = tuple(test.id for test in seen.failures)
            example = CounterExample(
                objection=finding, file=file, code=code, tests=tests, on_base=seen.on_base
            )
            examples.append(example)
            checks.append(as_check(example, seen.failures))
        opening = self._conversation.opening
        assert opening
        await self._context.journal.append(
            Reviewed(subject=opening.subject, check=merged(*checks), examples=tuple(examples))
        )
        return Answer(say("recorded"), ending=Ending())

    async def _finding(self, objection: Objection) -> Finding:
        path = posixpath.normpath(objection.path)
        data = await self._context.mirror.read(self._tree, path)
        if data is None or objection.line > data.count(b"\n") + 1:
            raise Refused("no_such_line", path=objection.path, line=objection.line)
        message = self._safe(objection.message)
        return Finding(check=REVIEW, path=path, line=objection.line, message=message)

    def _latest_code(self, file: str) -> str:
        """Return what the reviewer last gave for this file, from the journal. Raises Refused."""
        calls = [call for turn in self._conversation.turns for call in calls_in(turn.content)]
        for given in (c["input"] for c in reversed(calls) if c["name"] == "counter_example"):
            if posixpath.normpath(str(given.get("path"))) == file:
                return self._safe(str(given.get("content"))[:LONGEST_TEST])
        raise Refused("no_such_test", path=file)

    def _safe(self, text: str) -> str:
        return self._context.redact(printable(text))
