"""Reading the harness's log in a description."""

import re


def times_run(body, purpose):
    """Count the harness's commands with this purpose, in every round."""
    lines = re.findall(rf"^- {re.escape(purpose)}(?:: `.*`)? \[?→ (.*)", body, re.MULTILINE)
    repeats = re.findall(r"exit \d+(?: \N{MULTIPLICATION SIGN}(\d+))?", " ".join(lines))
    return sum(int(each or 1) for each in repeats)
