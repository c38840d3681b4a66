"""Rules for images."""

import base64
import io
import re
from collections.abc import Sequence

import PIL.Image

from standins.claude.errors import ApiError
from standins.claude.rules.models import Model
from standins.claude.rules.shapes import Image, LinkedImage

Size = tuple[int, int]

_SIGNATURES = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_MAX_BASE64 = 10 * 1024 * 1024
_SCALED_TO = 2576
_LINKED_IMAGE_SIZE: Size = (1000, 1000)
"""The size assumed for a linked image, since the stand-in fetches nothing."""


def measure(image: Image, path: str) -> Size:
    source = image.source
    if isinstance(source, LinkedImage):
        return _LINKED_IMAGE_SIZE
    if len(source.data) > _MAX_BASE64:
        raise ApiError(f"{path}.source: image exceeds 10 MB maximum")
    try:
        data = base64.b64decode(source.data, validate=True)
    except ValueError:
        raise ApiError(f"{path}.source: invalid base64 data") from None
    if not re.match(_SIGNATURES[source.media_type], data):
        raise ApiError(f"{path}.source: image does not match the media type {source.media_type}")
    try:
        return PIL.Image.open(io.BytesIO(data)).size
    except (OSError, PIL.Image.DecompressionBombError):
        raise ApiError(f"{path}.source: could not process image") from None


def tokens(size: Size) -> int:
    scale = min(1, _SCALED_TO / max(size))
    return int(size[0] * size[1] * scale**2 / 750) + 1


def check_images(sizes: Sequence[Size], model: Model) -> None:
    most = 600 if model.window > 200_000 else 100
    if len(sizes) > most:
        raise ApiError(f"messages: at most {most} images may be sent in one request")
    longest = 2000 if len(sizes) > 20 else 8000
    if any(max(size) > longest for size in sizes):
        raise ApiError(
            f"messages: an image's dimensions exceed the maximum of {longest} pixels",
            error_code="image_dimensions_too_large",
        )


def check_cloud_images(part: object) -> None:
    """Reject linked images and those over half the usual size limit, as Bedrock and Vertex do."""
    match part:
        case {"type": "image", "source": {"type": "url"}}:
            raise ApiError("messages: URL sources are not supported")
        case {"type": "image", "source": {"data": str(data)}} if len(data) > _MAX_BASE64 // 2:
            raise ApiError("messages: image exceeds 5 MB maximum")
        case {"messages": list(parts)} | {"content": list(parts)}:
            for each in parts:
                check_cloud_images(each)
