"""The operator's apt sources, without anything that could be a credential."""

import re
from contextlib import suppress
from pathlib import Path

_SOURCES = """
    sources.list sources.list.d/*.list sources.list.d/*.sources mirrors/*.list apt-mirrors.txt
"""
_URL = re.compile(r"\S+://\S*")
# A paid repository puts its token in the user, the query or the path, so only plain words pass.
_PLAIN_URL = re.compile(r"https?://[\w.-]+(:\d+)?(/[a-z][a-z._-]{0,19})*/?")
_SETTING = re.compile(r'^Acquire::(?:Check-Valid-Until|Check-Date|Retries) +"\w+";', re.MULTILINE)


def apt_files(etc: Path = Path("/etc/apt")) -> dict[Path, bytes]:
    """Return copies of apt's config files that are safe for a sandbox to read; none without apt."""
    sources = (file for pattern in _SOURCES.split() for file in etc.glob(pattern))
    files = {
        file: _public_entries(_read(file), in_stanzas=file.suffix == ".sources") for file in sources
    }
    if files:
        settings = (_read(file) for file in (*sorted(etc.glob("apt.conf.d/*")), etc / "apt.conf"))
        files[etc / "apt.conf.d/50sandbox"] = "\n".join(_SETTING.findall("\n".join(settings)))
        files[etc / "preferences.d/none"] = ""  # apt warns unless the folder is there
    return {file: f"{text}\n".encode() for file, text in files.items()}


def _public_entries(text: str, *, in_stanzas: bool) -> str:
    separator = "\n\n" if in_stanzas else "\n"
    entries = re.sub(r"(?m)^[ \t]*#.*\n?|[ \t]+#.*", "", text).split(separator)
    return separator.join(e for e in entries if all(map(_PLAIN_URL.fullmatch, _URL.findall(e))))


def _read(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(errors="replace")
    return ""
