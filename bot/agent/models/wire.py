"""The parts of a request and a reply that are the same for every API."""

import re
from collections.abc import Sequence

import pydantic_core

from bot.agent.models.base import ContextFull, ModelError
from bot.domain.blocks import text_block
from bot.domain.events import Block
from prompts import say

SILENCE_SECONDS = 300.0
"""The read timeout: how long the server may send nothing."""
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)
"""What reading an event of the wrong shape raises."""
TAKES_NO_IMAGES = re.compile(
    r"image input is not supported|not a multimodal model|support image input"
    r"|image_url is only supported|missing data required for image input"
)


def encode(body: Block, max_body: int) -> bytes:
    """Return a request's body as JSON. Raises ContextFull if it is over `max_body` bytes."""
    try:
        data = pydantic_core.to_json(body)
    except pydantic_core.PydanticSerializationError as error:
        raise ModelError(
            f"The conversation holds something that cannot be sent ({error}). "
            "This is a fault in Reprobot: please report it."
        ) from error
    if len(data) > max_body:
        raise ContextFull(
            f"The conversation takes {len(data) / 1e6:.1f} MB, and the model's endpoint accepts "
            f"{max_body / 1e6:.0f} MB. Split the task, or use fewer images."
        )
    return data


def parse_arguments(text: str) -> Block:
    """Return a tool call's arguments. Raises ValueError unless they are a JSON object."""
    arguments = pydantic_core.from_json(text.encode(), allow_inf_nan=False)
    if not isinstance(arguments, dict):
        raise ValueError("not an object")
    return arguments


def without_images(items: Sequence[Block]) -> list[Block]:
    """Return a copy of messages or blocks, with a note in the place of each image."""
    return [_without_images(item) for item in items]


def _without_images(item: Block) -> Block:
    if item.get("type") == "image":
        return text_block(say("image_left_out"))
    content = item.get("content", "")
    return item if isinstance(content, str) else item | {"content": without_images(content)}
