"""Reading a run's patch: as text, file by file, and as a download."""

import re
from collections import Counter
from collections.abc import Sequence

from bot.domain.events import AttemptBegan, Ended, Event, FileEdited, WorkSaved
from bot.domain.run_view import RunView
from bot.redaction import masked
from bot.report.cleaning import Redact
from bot.report.figures import count

FILE_HEADER = re.compile(r"^diff --git ", re.MULTILINE)
# Encoded bytes tell a reader nothing, and a secret among them could not be redacted.
_BINARY = re.compile(r"^GIT binary patch\n.*?(?=^diff --git |\Z)", re.MULTILINE | re.DOTALL)


def by_file(patch: bytes) -> dict[str, str]:
    """Split a patch into each file's hunks, or git's header lines if it has no hunks."""
    found = {}
    for section in FILE_HEADER.split(readable(patch))[1:]:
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


def readable(patch: bytes) -> str:
    """Return the patch as text, with a note in place of each binary file's content."""
    return _BINARY.sub("(binary content not shown)\n", patch.decode(errors="replace"))


def downloadable(patch: bytes, redact: Redact) -> bytes:
    """Return the patch without secrets or binary files, otherwise exact for `git apply`."""
    files = re.split(r"(?m)^(?=diff --git )", patch.decode(errors="surrogateescape"))
    kept = [each for each in files if not _BINARY.search(each)]
    left_out = len(files) - len(kept)
    note = f"Left out: {count(left_out, 'binary file')}.\n" if left_out else ""
    return (note + masked(redact("".join(kept)))).encode(errors="surrogateescape")
