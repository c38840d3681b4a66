"""Converting untrusted bytes to images that a model's API or a web page can take."""

import io
from typing import TYPE_CHECKING

from bot.domain import Image

if TYPE_CHECKING:
    from PIL.Image import Image as Picture  # slow to load

LARGEST_SENT = 1_000_000
LONGEST_SIDE = 2_000
MOST_PIXELS = 50_000_000
_ACCEPTED = ("PNG", "JPEG", "GIF", "WEBP")
_DECODED = (*_ACCEPTED, "BMP", "ICO")
"""The formats that the host opens. Each further decoder would be exposed to strangers' files."""


def fit_for_model(data: bytes) -> Image | None:
    """Return an image that the model's API accepts, converted only if need be, or None."""
    if not (picture := _decode(data)):
        return None
    is_small = max(picture.size) <= LONGEST_SIDE and len(data) <= LARGEST_SENT
    if is_small and picture.format in _ACCEPTED:
        return Image(media_type=f"image/{picture.format.lower()}", data=data)
    return _encode(picture, LARGEST_SENT)


def reencoded(data: bytes, largest: int = LARGEST_SENT) -> Image | None:
    """Return a new PNG or JPEG of the same pixels, shrunk to `largest` bytes, or None."""
    picture = _decode(data)
    return _encode(picture, largest) if picture else None


def _decode(data: bytes) -> "Picture | None":
    import PIL.Image

    try:
        picture = PIL.Image.open(io.BytesIO(data), formats=_DECODED)
        if picture.width * picture.height > MOST_PIXELS:
            return None
        picture.load()
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError):
        return None
    return picture


def _encode(picture: "Picture", largest: int) -> Image:
    """Encode the pixels alone, on white: as PNG if that fits, which keeps text sharp."""
    import PIL.Image

    picture = picture.convert("RGBA")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat = PIL.Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture)
    flat.save(encoded := io.BytesIO(), "PNG")
    if encoded.tell() <= largest:
        return Image(media_type="image/png", data=encoded.getvalue())
    while True:
        flat.save(encoded := io.BytesIO(), "JPEG", quality=85)
        if encoded.tell() <= largest:
            return Image(media_type="image/jpeg", data=encoded.getvalue())
        flat.thumbnail((side := max(flat.size) * 3 // 4, side))
