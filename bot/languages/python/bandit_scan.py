"""Running Bandit on a Python file."""

from pathlib import Path
from tempfile import TemporaryDirectory

from bandit.core.config import BanditConfig
from bandit.core.manager import BanditManager


def scan(source: bytes) -> list[tuple[int, str]] | None:
    """Return the line and message of each finding, or None if the file cannot be parsed.

    Low severity is left out: that is every `assert` and every import of `subprocess`.
    """
    scanner = BanditManager(BanditConfig(), "file")
    with TemporaryDirectory(prefix="reprobot-") as folder:
        copy = Path(folder, "module.py")
        (copy.parent / "__init__.py").touch()  # or it warns that the module has no name
        copy.write_bytes(source)
        scanner.files_list = [str(copy)]
        scanner.run_tests()
    issues = scanner.get_issue_list(sev_level="MEDIUM", conf_level="LOW")
    return None if scanner.skipped else [(i.lineno, f"{i.test_id} {i.text}") for i in issues]
