"""Folders inside the data folder."""

from pathlib import Path

from bot.errors import UsageError
from bot.settings import Settings


def data_folder(settings: Settings, name: str = "") -> Path:
    folder = settings.data_dir / name
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"The data folder {settings.data_dir} cannot be used: {error.strerror}. "
            "Set REPROBOT_DATA_DIR to another."
        ) from None
    return folder
