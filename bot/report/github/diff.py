"""Rendering a run's patch, for comments, the run log and downloads."""

import re
from collections import Counter
from collections.abc import Sequence

from bot.domain.events import AttemptBegan, Ended, Event, FileEdited, WorkSaved
from bot.domain.run_view import RunView
from bot.redaction import masked
from bot.report.cleaning import Redact, cleaned
from bot.report.figures import count
from bot.report.markdown import blocks, bullets, code, details, fence, within

_DIFF_LIMIT = 25_000
_FILE = re.compile(r"^diff --git ", re.MULTILINE)
# Encoded bytes tell a reader nothing, and a secret among them could not be redacted.
_BINARY = re.compile(r"^GIT binary patch\n.*?(?=^diff --git |\Z)", re.MULTILINE | re.DOTALL)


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


def by_file(patch: bytes) -> dict[str, str]:
    """Split a patch into each file's hunks, or git's header lines if it has no hunks."""
    found = {}
    for section in _FILE.split(_readable(patch))[1:]:
        names, _, rest = section.partition("\n")
        path = names[len(names) // 2 + 1 :]  # the second of two equal names
        if path.startswith('"'):
            spelt = path[1:-1].encode().decode("unicode_escape", "replace")
            path = spelt.encode("latin-1", "replace").decode(errors="replace")
        found[path.removeprefix("b/")] = rest[rest.find("\n@@") + 1 :]
    return found


def unexplained(events: Sequence[Event], place: int, patch: bytes) -> dict[str, str]:
    """Return the diffs in the patch at journal index `place` that no recorded edit explains."""
    edits: dict[str, str] = {}
    before = {}
    for earlier in (events[n] for n in reversed(range(place))):
        if isinstance(earlier, WorkSaved):
            before = by_file(earlier.patch)
            break
        if isinstance(earlier, AttemptBegan) or (
            isinstance(earlier, Ended) and earlier.last_attempt
        ):
            saved = RunView(events[:place]).saved_work  # what this attempt started or resumed with
            before = by_file(saved.patch if saved else b"")
            break
        if isinstance(earlier, FileEdited):
            edits[earlier.path] = f"{edits.get(earlier.path, '')}\n{earlier.diff}"
    now = by_file(patch)

    def is_explained(path: str) -> bool:
        old, new = before.get(path, ""), now.get(path, "")
        return (
            _net_line_changes(f"{old}\n{edits[path]}") == _net_line_changes(new)
            if path in edits
            else old == new
        )

    return {path: now.get(path, "") for path in before | now if not is_explained(path)}


def _net_line_changes(diffs: str) -> Counter[str]:
    """Return each line's additions minus its deletions across the diffs."""
    lines: Counter[str] = Counter()
    for line in diffs.split("\n"):
        lines[line[1:].strip()] += {"+": 1, "-": -1}.get(line[:1], 0)
    del lines[""]  # the tools and git differ on what follows a file's last line end
    return lines


def _readable(patch: bytes) -> str:
    return _BINARY.sub("(binary content not shown)\n", patch.decode(errors="replace"))


def downloadable(patch: bytes, redact: Redact) -> bytes:
    """Return the patch without secrets or binary files, otherwise exact for `git apply`."""
    files = re.split(r"(?m)^(?=diff --git )", patch.decode(errors="surrogateescape"))
    kept = [each for each in files if not _BINARY.search(each)]
    left_out = len(files) - len(kept)
    note = f"Left out: {count(left_out, 'binary file')}.\n" if left_out else ""
    return (note + masked(redact("".join(kept)))).encode(errors="surrogateescape")


def diff_section(
    events: Sequence[Event], redact: Redact, whole: bytes | None = None, title: str = "The diff"
) -> str:
    """Render a collapsed diff of `whole` if it is given, or else of the last saved work."""
    saved = RunView(events).saved_work
    data = whole or (saved.patch if saved else b"")
    if not data.strip():
        return ""
    patch = _readable(data)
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
    return details(f"{title}: {count(files, 'file')} changed", blocks(note, fence(patch, "diff")))
