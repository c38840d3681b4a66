"""Work that has no pull request to hold it."""

import re
from collections.abc import Sequence

from bot.events import Event, WorkSaved
from bot.report.cleaning import Redact, cleaned
from bot.report.figures import count
from bot.report.markup import blocks, bullets, code, details, fence, within

_DIFF_LIMIT = 25_000
_FILE = re.compile(r"^diff --git ", re.MULTILINE)
# Encoded bytes tell a reader nothing, and a secret among them could not be redacted.
_BINARY = re.compile(r"^GIT binary patch\n(?:(?!diff --git ).*\n?)*+", re.MULTILINE)


def unnamed_files(events: Sequence[Event], redact: Redact) -> str:
    saved = next((event for event in reversed(events) if isinstance(event, WorkSaved)), None)
    if saved is None or not saved.unnamed:
        return ""
    lead = (
        "The model also wrote these files, but did not say that they belong in the change. "
        "They are kept in the run's journal:"
    )
    names = cleaned(saved.unnamed, redact)
    return blocks(lead, bullets(names, lambda name: within(200, code, name), most=10))


def diff_section(events: Sequence[Event], redact: Redact, whole: bytes | None = None) -> str:
    """`whole` if it is given, else the work as it was last saved."""
    saved = (event.patch for event in reversed(events) if isinstance(event, WorkSaved))
    data = whole or next(saved, b"")
    if not data.strip():
        return ""
    patch = _BINARY.sub("(binary content not shown)\n", data.decode(errors="replace"))
    files = len(_FILE.findall(patch))
    patch = cleaned(patch, redact)
    note = ""
    if len(patch) > _DIFF_LIMIT:
        kept = patch[: patch.rfind("\n", _DIFF_LIMIT // 2, _DIFF_LIMIT) + 1 or _DIFF_LIMIT]
        note = (
            f"Cut to fit: these are the first {len(kept):,} of {len(patch):,} characters. "
            "The whole diff is in the run's journal."
        )
        patch = kept
    return details(f"The diff: {count(files, 'file')} changed", blocks(note, fence(patch, "diff")))
