"""Running the languages' security scanners on the changed source."""

from collections.abc import Mapping, Sequence

from bot.checks.complaints import Complaint, introduced
from bot.domain import Check
from bot.git.edits import Edit
from bot.languages import collect
from bot.languages.base.language import Scanner

SCANNERS = collect(lambda language: language.scanners)


def security_checks(source: Sequence[Edit]) -> list[Check]:
    """Return the new findings of each scanner for which a file was added or edited."""
    present = [edit for edit in source if edit.after is not None]
    shares = {each: [e for e in present if e.path.endswith(each.suffix)] for each in SCANNERS}
    return [_check(scanner, edits) for scanner, edits in shares.items() if edits]


def _check(scanner: Scanner, edits: Sequence[Edit]) -> Check:
    unread = [edit.path for edit in edits if not edit.is_text]
    texts = [edit for edit in edits if edit.is_text]
    after, unparsed = _complaints(scanner, {edit.path: edit.new for edit in texts})
    before, _ = _complaints(scanner, {edit.path: edit.old for edit in texts if after})
    found = ((c.path, c.line, c.message) for c in introduced(before, after))
    skipped = ", ".join(unread + unparsed)
    return Check.of(scanner.name, found, skipped and f"it could not read {skipped}")


def _complaints(
    scanner: Scanner, files: Mapping[str, list[bytes]]
) -> tuple[list[Complaint], list[str]]:
    """Run a scanner, and return its complaints and the paths that it could not parse."""
    found = {path: scanner.scan.load()(b"".join(lines)) for path, lines in files.items()}
    complaints = [
        Complaint(path, line, message, b"".join(lines[line - 1 : line]).decode(errors="replace"))
        for path, lines in files.items()
        for line, message in found[path] or ()
    ]
    return complaints, [path for path in files if found[path] is None]
