"""The App's manifest, app.yml."""

from pathlib import Path
from typing import Any

import yaml


def read_manifest() -> dict[str, Any]:
    """It lies at the root of a checkout, and inside the package in a wheel."""
    package = Path(__file__).parents[1]
    path = package / "app.yml" if (package / "app.yml").exists() else package.parent / "app.yml"
    manifest: dict[str, Any] = yaml.safe_load(path.read_bytes())
    return manifest
