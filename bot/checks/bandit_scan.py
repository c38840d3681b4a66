"""Running Bandit on the changed Python source. It only parses, so it can run on the host."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.checks.edits import Edit
from bot.checks.new_findings import Complaint, introduced
from bot.domain import Check

NAME = "bandit"


def bandit(source: Sequence[Edit]) -> Check | None:
    """Return Bandit's new findings, or None if no Python file was added or edited."""
    edits = [edit for edit in source if edit.path.endswith(".py") and edit.after is not None]
    if not edits:
        return None
    unread = [edit.path for edit in edits if not edit.is_text]
    texts = [edit for edit in edits if edit.is_text]
    after, unparsed = _complaints([(edit.path, edit.new) for edit in texts])
    before, _ = _complaints([(edit.path, edit.old) for edit in texts]) if after else ([], [])
    found = ((c.path, c.line, c.message) for c in introduced(before, after))
    skipped = ", ".join(unread + unparsed)
    return Check.of(NAME, found, skipped and f"it could not read {skipped}")


def _complaints(files: Sequence[tuple[str, list[bytes]]]) -> tuple[list[Complaint], list[str]]:
    """Run Bandit, and return its complaints and the paths that it could not parse.

    Low severity is left out: that is every `assert` and every import of `subprocess`.
    """
    from bandit.core.config import BanditConfig
    from bandit.core.manager import BanditManager

    scanner = BanditManager(BanditConfig(), "file")
    complaints, unparsed = [], []
    with TemporaryDirectory(prefix="reprobot-") as folder:
        copy = Path(folder, "module.py")
        (copy.parent / "__init__.py").touch()  # or it warns that the module has no name
        for path, lines in files:
            copy.write_bytes(b"".join(lines))
            scanner.files_list, scanner.results, scanner.skipped = [str(copy)], [], []
            scanner.run_tests()
            unparsed += [path] if scanner.skipped else []
            for issue in scanner.get_issue_list(sev_level="MEDIUM", conf_level="LOW"):
                code = b"".join(lines[issue.lineno - 1 : issue.lineno]).decode(errors="replace")
                message = f"{issue.test_id} {issue.text}"
                complaints.append(Complaint(path, issue.lineno, message, code))
    return complaints, unparsed
