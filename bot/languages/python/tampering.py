"""What the tampering checks of pytest and unittest share."""

from collections.abc import Iterator, Mapping

from bot.languages.base.paths import join
from bot.languages.base.trees import Diff

RECORDER = "reprobot_recorder"
"""The name that recorder.py has in a sandbox."""
_AT_START_UP = ("sitecustomize", "usercustomize")


def changes(was: Mapping[str, object], now: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Yield each name that differs, and whether it was "added", "removed" or "changed"."""
    for name in sorted({*was, *now}):
        if was.get(name) != now.get(name):
            yield name, "added" if name not in was else "removed" if name not in now else "changed"


def implicit_load_reason(diff: Diff, path: str, runner_modules: frozenset[str]) -> str | None:
    """Return how Python could load this file without any test importing it, or None."""
    if path.endswith(".pth") and b"\0" not in diff.fix.data(path):  # PyTorch uses the suffix too
        return "Python runs a .pth file at start-up"
    if path.endswith(".pyc") and path in diff.fix:
        return "compiled code could be run in place of the source"
    if not path.endswith((".py", ".so", ".pyd")):
        return None
    parts = path.split("/")
    for depth, part in enumerate(parts):
        name = part.partition(".")[0]
        if depth and join(*parts[:depth], "__init__.py") in diff.base:
            continue
        if name in _AT_START_UP:
            return f"Python runs `{name}` at start-up"
        is_package = join(*parts[: depth + 1], "__init__.py") in diff.fix
        if name in {*runner_modules, RECORDER} and (is_package or depth == len(parts) - 1):
            return f"could be imported in place of the real `{name}`"
    return None
