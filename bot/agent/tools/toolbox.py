"""Typed Python functions as tools: building their definitions and validating their input."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import StringSchema

from bot.domain import Ending, Image, Reason
from bot.domain.blocks import image_block, with_content
from bot.domain.events import Block
from bot.redaction import Redactor
from bot.text import clip, printable
from prompts import say, tool_texts

LONGEST_ANSWER = 40_000


@dataclass(frozen=True)
class Answer:
    """A tool's result. One with an `ending` ends the conversation."""

    text: str
    failed: bool = False
    ending: Ending | None = None
    image: Image | None = None

    @classmethod
    def waiting_for(cls, approval: Reason) -> "Answer":
        return cls(say("held", code=approval.code), ending=Ending(reason=approval))

    def block(self, call_id: str, redact: Redactor) -> Block:
        """Return the redacted, truncated `tool_result` block. Once sent, it cannot be changed."""
        text = clip(printable(redact(self.text)), LONGEST_ANSWER)
        images = [image_block(self.image)] if self.image else []
        block = with_content({"type": "tool_result", "tool_use_id": call_id}, text, images)
        return block | {"is_error": True} if self.failed else block


class Refused(Exception):
    """A tool call that cannot be carried out. The message tells the model what to fix."""

    def __init__(self, remark: str, /, **values: Any) -> None:
        super().__init__(say(remark, **values))


Tool = Callable[..., Awaitable[Answer]]


class Toolbox:
    """A set of tools, defined by functions' signatures and described by prompts/tools.yml."""

    def __init__(self, *tools: Tool) -> None:
        self._tools = {tool.__name__: (tool, _arguments(tool)) for tool in tools}

    def definitions(self, variant: str = "") -> list[Block]:
        texts = tool_texts(variant)
        return [_definition(name, shape, texts[name]) for name, (_, shape) in self._tools.items()]

    async def call(self, call: Block) -> Answer:
        if call["name"] not in self._tools:
            return Answer(say("unknown_tool", name=call["name"], names=self._tools), failed=True)
        tool, arguments = self._tools[call["name"]]
        try:
            given = {name: value for name, value in call["input"].items() if value is not None}
            checked = arguments.model_validate(given)
        except ValidationError as error:
            return Answer(say("bad_arguments", mistakes=error.errors()), failed=True)
        try:
            return await tool(**dict(checked))
        except Refused as refusal:
            return Answer(str(refusal), failed=True)


def _arguments(tool: Tool) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (given.annotation, ... if given.default is given.empty else given.default)
        for name, given in inspect.signature(tool).parameters.items()
        if name != "self"
    }
    return create_model(tool.__name__, __config__=ConfigDict(extra="forbid"), **fields)


class _PlainStrings(GenerateJsonSchema):
    """Leaves out a string's longest length and pattern, which are checked on each call anyway.

    A server that compiles schemas to a grammar, such as llama.cpp, fails on them.
    """

    def str_schema(self, schema: StringSchema) -> JsonSchemaValue:
        full = super().str_schema(schema)
        return {key: value for key, value in full.items() if key not in ("maxLength", "pattern")}


def _definition(name: str, arguments: type[BaseModel], texts: dict[str, str]) -> Block:
    schema = arguments.model_json_schema(schema_generator=_PlainStrings)
    del schema["title"]
    shapes = schema.pop("$defs", {})  # not every endpoint follows references
    for argument, entry in schema["properties"].items():
        entry.pop("title", None)
        entry.pop("default", None)
        if reference := entry.get("items", {}).get("$ref"):
            entry["items"] = shapes[reference.rpartition("/")[2]]
        entry["description"] = texts[argument]
    return {"name": name, "description": texts["description"], "input_schema": schema}
