"""The sections on a run's unpublished work: its diff, and the files that it left out."""

from collections.abc import Sequence

from bot.domain.events import Event
from bot.domain.run_view import RunView
from bot.report.cleaning import Redact, cleaned
from bot.report.figures import count
from bot.report.markdown import blocks, bullets, code, details, fence, within
from bot.report.patches import FILE_HEADER, readable

_DIFF_LIMIT = 25_000


def unnamed_files(events: Sequence[Event], redact: Redact) -> str:
    saved = RunView(events).saved_work
    if saved is None or not saved.unnamed:
        return ""
    lead = (
        "The model also wrote these files, but did not say that they belong in the change. "
        "They are kept in the run's journal:"
    )
    names = cleaned(saved.unnamed, redact)
    return blocks(lead, bullets(names, lambda name: within(200, code, name), most=10))


def diff_section(
    events: Sequence[Event], redact: Redact, whole: bytes | None = None, title: str = "The diff"
) -> str:
    """Render a collapsed diff of `whole` if it is given, or else of the last saved work."""
    saved = RunView(events).saved_work
    data = whole or (saved.patch if saved else b"")
    if not data.strip():
        return ""
    patch = readable(data)
    files = len(FILE_HEADER.findall(patch))
    patch = cleaned(patch, redact)
    note = ""
    if len(patch) > _DIFF_LIMIT:
        kept = patch[: patch.rfind("\n", _DIFF_LIMIT // 2, _DIFF_LIMIT) + 1 or _DIFF_LIMIT]
        note = (
            f"Cut to fit: these are the first {len(kept):,} of {len(patch):,} characters. "
            "The whole diff is in the run's journal."
        )
        patch = kept
    return details(f"{title}: {count(files, 'file')} changed", blocks(note, fence(patch, "diff")))
