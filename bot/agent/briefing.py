"""The first thing that the model is told of the repository."""

from collections import Counter
from collections.abc import Collection

from bot.text import printable

LAYOUT_LINES = 150


def layout(paths: Collection[str]) -> str:
    """Every file of a small repository; of a larger one, folders down to the depth that fits."""
    lines = sorted(paths)
    for depth in (3, 2, 1):
        if len(lines) <= LAYOUT_LINES:
            break
        folders = Counter("/".join(path.split("/")[:-1][:depth]) for path in paths)
        lines = [f"{name}/ ({count} files)" for name, count in sorted(folders.items()) if name]
        lines += sorted(path for path in paths if "/" not in path)
    return printable("\n".join(lines[:LAYOUT_LINES]))
