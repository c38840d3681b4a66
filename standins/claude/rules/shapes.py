"""The fields that a request may have. Anything else is refused, as it is by the real API."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from standins.claude.errors import ApiError, Json


class Shape(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)


S = TypeVar("S", bound=Shape)


def parse(shape: type[S], data: object) -> S:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise ApiError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def _as_blocks(content: object) -> object:
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return content


_TEXT_OR_BLOCKS = BeforeValidator(_as_blocks)
_BY_TYPE = Field(discriminator="type")


class Marker(Shape):
    type: Literal["ephemeral"]
    ttl: Literal["5m", "1h"] = "5m"


class Markable(Shape):
    # Excluded from dumps, because moving a marker changes neither a signature nor a cache entry.
    cache_control: Marker | None = Field(default=None, exclude=True)


class Text(Markable):
    type: Literal["text"]
    text: str
    citations: list[Json] | None = None


class InlineImage(Shape):
    type: Literal["base64"]
    media_type: Literal["image/jpeg", "image/png", "image/gif", "image/webp"]
    data: str


class LinkedImage(Shape):
    type: Literal["url"]
    url: str


class Image(Markable):
    type: Literal["image"]
    source: Annotated[InlineImage | LinkedImage, _BY_TYPE]


class Document(Markable):
    type: Literal["document"]
    source: Json
    title: str | None = None
    context: str | None = None
    citations: Json | None = None


class Thinking(Shape):
    type: Literal["thinking"]
    thinking: str
    signature: str


class RedactedThinking(Shape):
    type: Literal["redacted_thinking"]
    data: str


class ToolUse(Markable):
    type: Literal["tool_use"]
    id: str = Field(pattern=r"^[a-zA-Z0-9_-]+$")
    name: str = Field(min_length=1)
    input: Json
    caller: Json = Field(default_factory=dict, exclude=True)
    toolset_name: str | None = None


class ToolResult(Markable):
    type: Literal["tool_result"]
    tool_use_id: str
    content: Annotated[list[Annotated[Text | Image | Document, _BY_TYPE]], _TEXT_OR_BLOCKS] = []
    is_error: bool = False
    status: Literal["completed", "failed"] | None = None


Block = Text | Image | Document | Thinking | RedactedThinking | ToolUse | ToolResult


class Message(Shape):
    role: Literal["user", "assistant", "system"]
    content: Annotated[list[Annotated[Block, _BY_TYPE]], _TEXT_OR_BLOCKS]


class Tool(Markable):
    type: Literal["custom", "bash_20250124", "text_editor_20250728"] | None = None
    name: str = Field(pattern=r"^[a-zA-Z0-9_-]{1,64}$")
    description: str = ""
    input_schema: Json | None = None
    input_examples: list[Json] = []
    max_characters: int | None = None
    eager_input_streaming: bool | None = None
    strict: bool = False


class ToolChoice(Shape):
    type: Literal["auto", "any", "tool", "none"]
    name: str | None = None
    disable_parallel_tool_use: bool = False


class ThinkingConfig(Shape):
    type: Literal["adaptive", "between_tools", "disabled", "enabled"]
    budget_tokens: int | None = Field(default=None, ge=1024)
    display: Literal["summarized", "omitted"] | None = None


class OutputFormat(Shape):
    type: Literal["json_schema"]
    json_schema: Json = Field(alias="schema")


class OutputConfig(Shape):
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    format: OutputFormat | None = None


class Metadata(Shape):
    user_id: str | None = None


class Request(Markable):
    model: str
    max_tokens: int = Field(ge=0)
    messages: list[Any] = Field(min_length=1, max_length=100_000)
    """The unparsed messages. Each is parsed separately, so that the result can be cached."""
    system: Annotated[list[Text], _TEXT_OR_BLOCKS] = []
    tools: list[Tool] = []
    tool_choice: ToolChoice | None = None
    thinking: ThinkingConfig | None = None
    output_config: OutputConfig = Field(default_factory=OutputConfig)
    stream: bool = False
    stop_sequences: list[str] = []
    metadata: Metadata | None = None
    service_tier: Literal["auto", "standard_only"] = "auto"
    inference_geo: str | None = None
