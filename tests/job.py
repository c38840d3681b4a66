"""A job in GitHub Actions, as the GitHub stand-in sees it: its token, its login and its event."""

import json
from contextlib import contextmanager

import standins.claude
import standins.github
from standins import rig
from tests import calc

PERMISSIONS = {
    **dict.fromkeys(("contents", "issues", "pull_requests", "checks"), "write"),
    **dict.fromkeys(("actions", "statuses"), "read"),
}
"""What the example in docs/action.md asks for."""
LOGIN = "github-actions[bot]"


class Job:
    def __init__(self, github, claude, folder):
        self.github, self.claude, self.folder = github, claude, folder
        github.slug = LOGIN.removesuffix("[bot]")
        github.user(LOGIN)
        self.repo = github.create_repo("acme/sums", calc.FILES, private=True)
        self.repo.grant("maintainer", "write")
        self.token = self.repo.installation.mint([self.repo], None).value

    def label(self, script=(), *, by="maintainer", name="agent", author="maintainer"):
        self.claude.script = list(script)
        issue = self.repo.open_issue(author, calc.TITLE, calc.BODY)
        issue.label(name, by=by)
        return issue

    def event_file(self, kind):
        """Save the newest event of this kind as a job gets it, which is with no installation."""
        payload = [each.payload for each in self.github.webhooks.wait() if each.kind == kind][-1]
        path = self.folder / "event.json"
        path.write_text(json.dumps({k: v for k, v in payload.items() if k != "installation"}))
        return path

    @property
    def settings(self):
        return {
            "GITHUB_API_URL": self.github.url,
            "GITHUB_TOKEN": self.token,
            "REPROBOT_WRITE_INTERVAL": "0",
            **rig.claude_settings(self.claude),
        }


@contextmanager
def open_job(folder):
    events = ["issues", "pull_request"]
    with (
        standins.github.serve(folder / "github", permissions=PERMISSIONS, events=events) as github,
        standins.claude.serve([]) as claude,
    ):
        yield Job(github, claude, folder)
