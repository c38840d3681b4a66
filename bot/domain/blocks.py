"""Reading and making content blocks. A tool's result is a string, or a list of text and images."""

import base64
from collections.abc import Sequence

from bot.domain import Image
from bot.domain.events import Block


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


def image_block(image: Image) -> Block:
    data = base64.b64encode(image.data).decode()
    source = {"type": "base64", "media_type": image.media_type, "data": data}
    return {"type": "image", "source": source}


def blocks_of(holder: Block) -> Sequence[Block]:
    """Return the content of a message or a tool's result as blocks, even if it is a string."""
    content = holder.get("content", "")
    return [text_block(content)] if isinstance(content, str) else content


def calls_in(content: Sequence[Block]) -> list[Block]:
    return [block for block in content if block["type"] == "tool_use"]


def text_in(result: Block) -> str:
    """Return the text of a `tool_result` block, without its images."""
    if isinstance(content := result["content"], str):
        return content
    return "\n".join(part["text"] for part in content if part["type"] == "text")


def images_in(block: Block) -> list[Block]:
    """Return the block itself if it is an image, and otherwise the images in its content."""
    parts = block["content"] if isinstance(block.get("content"), list) else [block]
    return [part for part in parts if part["type"] == "image"]


def with_content(result: Block, text: str, images: list[Block]) -> Block:
    """Return a `tool_result` block with this content, which is a plain string if it can be."""
    return result | {"content": [text_block(text), *images] if images else text}
