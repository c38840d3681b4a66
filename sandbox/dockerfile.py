"""The Dockerfile from which the E2B template and the default container image are built."""

from pathlib import Path

DEFAULT_IMAGE = "reprobot-sandbox"


def shipped_dockerfile() -> Path:
    """Return the Dockerfile's path: in deploy/ in a checkout, and in `bot` in a wheel."""
    top = Path(__file__).parents[1]
    packed = top / "bot" / "e2b.Dockerfile"
    return packed if packed.exists() else top / "deploy" / packed.name
