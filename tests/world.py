"""The real service with its stand-ins. The model is scripted, so only the harness is tested."""

import itertools
import subprocess
import time
from contextlib import ExitStack, contextmanager

from anyio.from_thread import start_blocking_portal

import standins.claude
from bot.github.setup import read_manifest
from bot.locks import leased
from standins import rig
from standins.claude.script import text_of
from tests import calc

PATIENCE = 150


class World:
    def __init__(self, stack, folder, settings, launch=rig.spawn):
        self.data = folder / "data"
        self.claude = stack.enter_context(standins.claude.serve([]))
        self.github = stack.enter_context(rig.serve_github(folder, read_manifest()))
        self.settings = {
            "REPROBOT_DATA_DIR": str(self.data),
            "REPROBOT_SANDBOX": "unconfined",
            # Otherwise, one test's undelivered webhook could start a run in the middle of another.
            "REPROBOT_CATCH_UP_SECONDS": "86400",
            **rig.claude_settings(self.claude),
            **rig.github_settings(self.github, folder),
            **settings,
        }
        self._stack, self._launch = stack, launch
        self._settled = set()
        self._names = itertools.count(1)
        self.start()

    def start(self):
        running = rig.run_service(self.github, self.settings, self._launch)
        self.service = self._stack.enter_context(running)
        self._read = 0

    def reset(self):
        self.github.faults.clear()
        self.claude.script = []
        self.claude.requests.clear()
        self.claude.refused.clear()
        self._read = len(self.service.log)

    def repo(self, files=calc.FILES, **options):
        repo = self.github.create_repo(f"acme/project{next(self._names)}", files, **options)
        repo.grant("maintainer", "write")
        return repo

    def configured(self, text):
        """Make a repository with this added to its config."""
        return self.repo(calc.FILES | {".github/reprobot.yml": calc.CONFIG + text})

    def mirror(self, repo):
        return self.data / "mirrors" / f"github-{repo.id}.git"

    @contextmanager
    def blocked_fetches(self, repo):
        """Hold the mirror's lock, as a live process in a very long fetch does."""
        lock = self.mirror(repo) / "locks" / "fetch"
        lock.parent.mkdir(parents=True, exist_ok=True)
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(leased(lock)):
            yield

    def label(self, repo, script, title=calc.TITLE, body=calc.BODY, author="reporter"):
        self.claude.script = script
        issue = repo.open_issue(author, title, body)
        issue.label("agent", by="maintainer")
        return issue

    def logged(self, event):
        """Wait for the next line of the log that says this."""
        log = self.service.log
        line = self.service.wait_for(
            lambda line: line["event"] == event, PATIENCE, since=self._read
        )
        self._read = next(index for index, other in enumerate(log) if other is line) + 1
        return line

    def open_pull(self, repo=None, script=calc.SOLVE, author="maintainer"):
        """Run an issue to a proved pull request. A writer opens it, so CI is not held."""
        repo = repo or self.repo()
        self.label(repo, script, author=author)
        assert self.finished() == "proved"
        self.settle()
        self.claude.requests.clear()
        return repo, repo.pulls[-1]

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.service.log[-10:]
            time.sleep(0.05)

    def finished(self):
        return self.logged("finished")["outcome"]

    def then(self, *script):
        """Script the model's next replies, and forget its earlier requests."""
        self.claude.requests.clear()
        self.claude.script = list(script)

    def nothing_started(self):
        self.settle()
        return not any(line["event"] == "admitted" for line in self.service.log[self._read :])

    @property
    def sent_to_model(self):
        """The user text in the newest request to the model, after the opening message."""
        messages = self.claude.requests[-1]["messages"][1:]
        return "\n".join(text_of(m["content"]) for m in messages if m["role"] == "user")

    def settle(self):
        """Wait until the service has acted on every delivery that it stored."""
        for delivery in self.github.webhooks.wait():
            if '"stored"' in delivery.response and delivery.guid not in self._settled:
                self._settled.add(delivery.guid)
                handled = {"event": "delivery handled", "delivery": delivery.guid}
                self.service.wait_for(lambda line, h=handled: h.items() <= line.items(), PATIENCE)

    @property
    def opening(self):
        return self.claude.requests[0]["messages"][0]["content"][0]["text"]


@contextmanager
def open_world(folder, launch=rig.spawn, **settings):
    with ExitStack() as stack:
        yield World(stack, folder, settings, launch)


def git(repo, *args):
    return subprocess.check_output(["git", "-C", repo.git_dir, *args], text=True).strip()
